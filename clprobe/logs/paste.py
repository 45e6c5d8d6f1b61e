"""Back to the text that the profiler printed: undoes what saving and pasting add.

Nothing here relies on line breaks, which are often lost, and indentation is kept.
"""

import re

_SUBSTITUTES = (
    ("\0", ""),
    ("\N{ZERO WIDTH NO-BREAK SPACE}", ""),
    ("\N{ZERO WIDTH SPACE}", ""),
    ("\N{SOFT HYPHEN}", ""),
    ("\N{NO-BREAK SPACE}", " "),
    ("\N{EN DASH}", "-"),
    ("\N{EM DASH}", "--"),
    ("\N{RIGHT SINGLE QUOTATION MARK}", "'"),
    ("\r\n", "\n"),
    ("\r", "\n"),
    ("\N{LINE SEPARATOR}", "\n"),
    ("\N{NEXT LINE}", "\n"),
    ("<br>", "\n"),
    ("&nbsp;", " "),
    ("&lt;", "<"),
    ("&gt;", ">"),
)

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_DATE = r"(?:\d{4}[-/])?\d\d[-/]\d\d"
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR)"
_LOGCAT_TAG = r"[VDIWEF]/[\w.-]{1,40} {0,24}(?:\( {0,6}\d{1,7}\))?:"
_AFTER_CLOCK = "|".join(
    (
        r" {1,8}\d{1,7} {1,8}\d{1,7} [VDIWEF] [^\s:]{1,40} {0,24}:",  # logcat's default
        rf" {{1,8}}(?:\d{{1,7}}-\d{{1,7}}/\S{{1,80}} )?{_LOGCAT_TAG}",  # logcat -v time
        r" {1,8}\d{1,7}-\d{1,7} {1,8}\S{1,40} {1,40}\S{1,80} {1,40}[VDIWEF] ",  # Android Studio
        rf"(?:Z|[-+]\d\d:?\d\d)?\]?(?:[ -]{{1,3}}\[?{_LEVEL}\]?(?::| -)?)?",  # other loggers
    )
)

# Each pattern comes with a cheaper one that tells whether it is worth a pass over the text.
# Every repeat is bounded or follows a literal, which keeps the passes linear.
_NOISE = tuple(
    (re.compile(hint), re.compile(noise))
    for hint, noise in (
        (r"\x1b", r"\x1b(?:\[[0-?]{0,40}[@-~]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|\(B)"),
        (r"\^\[\[", r"\^\[\[[\d;]{0,40}[mK]"),  # colour codes, as a pager shows them
        (r"```", r"```+(?:[a-z+]{1,12}(?=\s))?"),
        (r"~~~", r"~~~+(?:[a-z+]{1,12}(?=\s))?"),
        (r"<std", r"\[\d{1,6},\d{1,6}\]<std(?:out|err)>:"),  # mpirun
        (r">", r">(?:(?<!\S>)>{0,8} ?|(?<=[\d%.:]>)>{0,8} )"),  # quoting
        (r"\|", r"\|(?<!\S\|)(?: |(?!\S))"),  # the bars of a Markdown table
        (r":\d\d:\d\d", rf"[IWEF]\d{{4,8}} {_CLOCK} {{1,8}}\w{{1,18}} \S{{1,120}}:\d{{1,6}}\] ?"),
        (r":\d\d:\d\d", rf"(?:\[?{_DATE}[ T]{_CLOCK}(?:{_AFTER_CLOCK})|\[{_CLOCK}\]) ?"),
        (r"/(?<=[VDIWEF]/)", rf"{_LOGCAT_TAG}(?: |(?!\S))"),
    )
)


def clean(text: str) -> str:
    for old, new in _SUBSTITUTES:
        text = text.replace(old, new)
    for hint, noise in _NOISE:
        if hint.search(text):
            text = noise.sub("", text)
    return text
