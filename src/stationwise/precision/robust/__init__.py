"""The robust method: a hidden Markov model with digit preference and off-lattice values."""
