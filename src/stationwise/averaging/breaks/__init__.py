"""The break model: where station records are cut into segments with their own levels."""
