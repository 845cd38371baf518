"""A table's own quality flags: plain words are understood, and codes are listed for the user."""

import re
from functools import lru_cache

import numpy as np

from stationwise.io.options import ReadOptions
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL
from stationwise.io.tables import names
from stationwise.io.tables.table import Table, by_header, quoted
from stationwise.model.arrays import Mask
from stationwise.model.log import ReadLog

DROPPED = "values with a flag that `--drop-flag` names"
_MEANINGS = {
    FAILED_CONTROL: re.compile(
        "reject(?:ed)?|suspect(?:ed)?|suspicious|doubtful|dubious|questionable|bad|wrong|error"
        "|erroneous|fail(?:ed|ure)?|invalid|(?:not?|non|nao) (?:valid[eo]?|ok)|nok"
        "|incorrect|faulty|unreliable|outlier|missing"
        "|discarded|rechazado|sospechoso|dudoso|erroneo|invalido|rejeitado|suspeito|duvidoso"
        "|rejetee?|douteu(?:x|se)|erronee?|fehlerhaft|falsch|zweifelhaft|ungultig|verworfen"
    ),
    ESTIMATED: re.compile(
        "estimated?|interpolated|(?:gap ?|in)?filled|imputed|modell?ed|reconstructed"
        "|estimado|interpolado|rellenado|estimee?|interpolee?|geschatzt|interpoliert"
    ),
}
_FILLER = r"(?:qc|is|values?|data|reading|quality(?: control)?|check|result|test|indicator)"
_FLAG_NAME = re.compile(
    "flags?|quality|qualite|qualitat|qualidade|calidad|kvalitet|bandera|status|estado|validity"
    r"|\b(?:q|qc|qa|qf|qual|flg|check|validation|validacion|statut|kwaliteit)\b|^qc|qc$"
    r"|(?<= )(?:valid|ok)$" + "".join(rf"|\b(?:{known.pattern})\b" for known in _MEANINGS.values())
)
_NOTE_NAME = re.compile("(?:note|remark|comment|bemerkung|remarque|observacion|nota)(?:e?s|en)?")
_SOUND = re.compile(r"(?i)|ok|good|v[aá]lid[eo]?|pass(?:ed)?|accepted|approved|true|false|no")
_NO_VERDICT = {"not", "error", "missing"}
"""Under these names, a 1 may be a negation, a standard error or a count."""
_PASSING = {"valid", "validity", "ok", "passed"}
_NO = re.compile(r"(?i)false|no")
_VERDICTS = {"rejected", "failed", "suspect", "invalid", "estimated", "interpolated"}
"""These decide a phrase that they begin, as in "failed range check"."""
_YES = re.compile(r"(?i)1|true|t|yes|y|x")


def meaning_of(flag: str) -> str | None:
    """FAILED_CONTROL or ESTIMATED, if a flag says so in plain words, such as `failed_qc`."""
    plain = re.sub(rf"\b{_FILLER}\b", "", names.words(flag)).strip()
    return next((reason for reason, known in _MEANINGS.items() if known.fullmatch(plain)), None)


@lru_cache(maxsize=1 << 16)
def is_flag(name: str) -> bool:
    """Whether a column's name says that it holds flags or notes."""
    return flagged_name(name) is not None


def flagged_name(name: str) -> str | None:
    """What is left of a flag column's name, such as "tmax", or "" if it names no other."""
    plain = names.words(name)
    if _NOTE_NAME.fullmatch(plain):
        return ""
    if plain.startswith("q") and names.element_of(plain[1:]):
        return plain[1:]
    rest = _FLAG_NAME.sub("", plain)
    if rest == plain:
        return None
    # pandas numbers the repeats of a name, and NOAA's mflag, qflag and sflag are of any value.
    return re.sub(rf"\b(?:{_FILLER}|code|control|de|\d+|[mqs])\b", "", rest).strip()


@by_header
def _flags_among(table: Table) -> dict[int, str]:
    return {at: rest for at, rest in enumerate(map(flagged_name, table.names)) if rest is not None}


@by_header
def flag_columns(table: Table, at: int) -> list[int]:
    """The columns that flag the values in column `at`: by their names, or else by their place."""
    flags = {n: rest for n, rest in _flags_among(table).items() if n != at}
    if not flags:
        return []
    own, element = names.key(table.names[at]), names.element_of(table.names[at])
    named = [
        n
        for n, rest in flags.items()
        if rest and (names.key(rest) == own or (element and names.element_of(rest) == element))
    ]
    general = [n for n, rest in flags.items() if not rest]
    values = sorted({at, *(n for n, name in enumerate(table.names) if names.element_of(name))})
    if not general or general[0] > values[-1] or general[-1] < values[0]:
        return named + general
    # Among the values, a flag is its neighbour's: the one before it, unless the flags come first.
    edges, place = [-1, *values, len(table.names)], values.index(at) + (general[0] > values[0])
    beside = [n for n in general if edges[place] < n < edges[place + 1]]
    notes = [n for n in general if _NOTE_NAME.fullmatch(names.key(table.names[n]))]
    return sorted({*named, *beside, *(notes if len(notes) == 1 else [])})


def flag_faults(
    table: Table, at: int, filled: Mask, options: ReadOptions, log: ReadLog
) -> dict[str, Mask]:
    """The rows whose flags leave out their value in column `at`, by reason.

    The codes that are not understood, in rows that are `filled`, are listed in the log.
    """
    faults = {reason: np.zeros(len(table), np.bool_) for reason in (DROPPED, *_MEANINGS)}
    dropped = {code.strip().casefold() for code in options.drop_flags}
    for column in flag_columns(table, at):
        name, (labels, index) = table.names[column], table.labels(column)
        is_note = _NOTE_NAME.fullmatch(names.key(name))
        reasons = np.array([_reason(label, name, dropped) for label in labels], object)
        for reason in faults:
            faults[reason] |= (reasons == reason)[index]
        seen = np.bincount(index[filled], minlength=len(labels)) > 0
        kept = sorted({labels[n] for n in np.flatnonzero(seen) if not reasons[n]})
        kept = [code for code in kept if not _SOUND.fullmatch(code)]
        if kept and not is_note:
            log.assume(
                f"values flagged {quoted(kept)} in column {name!r} are kept; "
                "`--drop-flag CODE` leaves them out"
            )
    return faults


def _reason(label: str, column: str, dropped: set[str]) -> str | None:
    """Why a flag leaves its value out, if it does. A cell may hold several flags."""
    parts = [label, *re.split(r"[,;|:(]| - ", label)]
    if dropped.intersection(part.strip().casefold() for part in parts):
        return DROPPED
    words = names.words(column).split()
    if _YES.fullmatch(label):
        # A column such as `tmax_estimated` holds yes or no.
        parts = [] if _NO_VERDICT.intersection(words) else words
    elif _NO.fullmatch(label) or label == "0":
        # In a column named "validity", 0 may be the code for a sound value.
        passing = _PASSING - {"validity"} if label == "0" else _PASSING
        parts = ["failed"] if passing.intersection(words) and "not" not in words else []
    elif not _NOTE_NAME.fullmatch(names.key(column)):
        parts += _VERDICTS.intersection(names.words(label).split()[:1])
    return next(filter(None, map(meaning_of, parts)), None)
