"""The one rule for what is secret: which names hold a secret, and where a text spells one out.

compiler/masking.py follows these verdicts through variables and expressions. docs/secrets.md describes the rule.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import cache, lru_cache

MASK = "********"
Stretch = tuple[int, int]

_LOOK_AROUND = 200
_LONGEST_NAME = 200  # only the end of a longer name is judged
FILLER = "\ud800"  # stands for a placeholder; no valid text holds a lone surrogate


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern at its first use, since most runs meet no secret and should not pay for these at start-up."""
    return re.compile(pattern)


# Names. The patterns below match a name's words in lower case, each with a space in front.

_WORD = r"[A-Z]++(?![a-z])|[A-Z]+(?=[A-Z][a-z])|[A-Z]?[a-z]++"
_VARIANT = r"(?: (?:prod|prd|dev|test|uat|qa|stg|old|new|v|value|val|str|string|text|enc|encrypted|plain|b|base))++$"
_QUESTION = r" (?:is|has|had|use|no|ask|needs?|requires?|num|show|skip|with|without|prompt|failed|invalid|wrong) "
_PASSWORD = r"pass ?(?:word|wd|phrase|code)|pwd|pswd"
_ABOUT_A_PASSWORD = (
    r" (?:(?!encrypted|encoded|hashed)\w+ed|(?:file|path|dir|directory|alias|table|provider|name|id|type|url|flag|count"
    r"|date|time|day|policy|length|reset|change|attempt|failure|error|event|update|rule)s?|at|ts|dt|sk|cnt|ind|age|set"
    r"|len|status|expiry|expires|expiration|strength|history|log|stdin|env|prompt|authentication|column|col|field)\b"
)
_SYSTEM = (
    r"(?:db|database|sql|mysql|pg|postgres|ora|oracle|td|dw|dwh|dws|hive|jdbc|odbc|redis|mongo|kafka|ldap|ftp|sftp|ssh"
    r"|smtp|mail|proxy|user|admin|root|login|logon|auth|store|key|ssl|src|source|tgt|target|etl|api|app|gg|ogg|rds)"
)
_SURE = (
    r"(?:(?<! trade)(?<! top) secret|[a-z]secret|credentials?|logon ?mech ?data|^ (?:proxy )?authorization"
    r"|(?:access|secret|api|private|encrypt|encryption|sas|signing|ssh|auth|hmac|symmetric|storage account)"
    r" ?key(?: ?id)?"
    r"|(?:access|api|auth|oauth|bearer|refresh|session|security|secret|private|sas|jwt) ?token"
    rf"| {_SYSTEM} ?(?:pass|pw)| sshpass|^ pw| (?:obs|oss|cos|s|hw|huawei|huaweicloud|cloud|sdk|iam|dis|dli) [as]k)$"
    r"| azure account key | shared access signature$"
)
_DOUBTFUL = (
    r"(?<! page)(?<! next)(?<! paging)(?<! pagination)(?<! continuation)(?<! sync)(?<! resume)(?<! cursor)(?<! word)"
    r"(?<! search)(?<! first)(?<! last)(?<! base)(?<! quote)(?<! crypto)(?<! idempotency)(?<! per) token$"
)
# These are secrets only as a whole name, or as the whole last part of a dotted one.
_DOUBTFUL_ALONE = r"(?:^|\.|^-+)(?i:pass|pw)$|\.(?:dek|iv)$|(?:^|\.)securityKey$|\.security\.key$"
# Huawei's access key and secret key. Anywhere else, `sk` is more often a surrogate key.
_HUAWEI_KEYS = ("ak", "sk")


class _Verdict(IntEnum):
    ORDINARY = 0
    DOUBTFUL = 1  # a secret as the name of a setting, but as often a column or a partition inside a text
    SURE = 2


@lru_cache(maxsize=4096)
def _verdict(name: str, huawei: bool) -> _Verdict:
    name = name.removeprefix("-D")

    def words_of(text: str) -> str:
        return "".join(f" {word.lower()}" for word in _regex(_WORD).findall(text))

    if _regex(_QUESTION).match(words_of(name.rpartition(".")[2])):
        return _Verdict.ORDINARY
    words = _regex(_VARIANT).sub("", words_of(name))
    password = _regex(rf".*(?:{_PASSWORD})s?(?!less)").match(words)
    if password and not _regex(_ABOUT_A_PASSWORD).search(" " + words[password.end() :]):
        return _Verdict.SURE
    if _regex(_SURE).search(words):
        return _Verdict.SURE
    is_key = huawei and name.rpartition(".")[2].lstrip("-").lower() in _HUAWEI_KEYS
    is_doubtful = is_key or _regex(_DOUBTFUL).search(words) or _regex(_DOUBTFUL_ALONE).search(name)
    return _Verdict.DOUBTFUL if is_doubtful else _Verdict.ORDINARY


def is_secret(name: str, *, huawei: bool = False) -> bool:
    """Whether a value of this name is a password, a key or a token. `huawei` says whose job has it."""
    return _verdict(name[-_LONGEST_NAME:], huawei) > _Verdict.ORDINARY


# Texts. A secret follows its name, or has a fixed place in a login or a command.

_QUOTED = r"""'(?:[^'\\\n]++|\\.|''|\\)*+'|"(?:[^"\\\n]++|\\.)*+"|\\"(?:[^"\\\n]++|\\[^"])*+\\"|\\'[^'\n]*?\\'"""
_UNQUOTED = r"""\{[^{}\n]*+\}|['"][^\n]*+|(?:[^\s;&'",)]++|['",)]++(?=\w)|[;&](?=\w++(?![\w.-]*+[= \t])))++"""
_VALUE = rf"(?P<value>{_QUOTED}|{_UNQUOTED})"
_IN_NAMES = ("pass", "pw", "pswd", "secret", "credential", "token", "key", "authorization", "mechdata", "sig")
_NAME = rf"(?=[\w.-]{{0,{_LONGEST_NAME}}}?(?i:{'|'.join(_IN_NAMES)}|[as]k\b))(?P<name>[\w.-]++)"
_SETTING = (
    rf"(?<![\w./-]){_NAME}(?:"
    r"""(?P<tag>>(?:<!\[CDATA\[)?\s*+)(?=[^<]{1,4096}+</)"""
    r"""|(?P<pair></name>\s*+<value>\s*+)"""
    r"""|(?:\\?["'`]\]?)?[ \t]*+(?:=>?|:=?)\s*+(?=\\?["'])"""
    r"""|(?:["']\])?(?:[ \t]++or[ \t]++|[ \t]*+\|[ \t]*+default\([ \t]*+)(?=["'][^\n{}]{1,200}+\})"""
    r"""|(?P<argument>\\?["']\s*+(?:,\s*+(?:"value"\s*+:\s*+)?|value=))(?=\\?["'])"""
    r"""|(?P<equals>[ \t]*+=(?![=>])[ \t]*+)|(?P<colon>:[ \t]++|:(?![:/=])|\\?["']:[ \t]*+(?=[0-9*]))"""
    r"""|(?P<spaced>[ \t]++(?:[\\&]\r?\n[ \t]*+)?))"""
)
_OPTIONS = rf"""(?:(?:{_QUOTED}|\\\n|[^\n;|&'"]){{0,500}}?\s)??"""
_MYSQL = r"(?:\b(?:mysql|mariadb)[a-z-]{0,10}+|\$\{?(?i:mysql)(?:_\w{1,8}+)?\}?)"
_ORACLE_LOGIN = rf"""["']?[\w$#{FILLER}]++/(?P<value>\\?"[^"\n]++"|[^\s/"']+(?=@)|[^\s/@;"']++(?!/))"""
_OPERAND = rf"""(?:{_QUOTED}|[^\s<>|;&'"#-][^\s<>|;&]*+)"""
_SCHEME = r"(?:bearer|basic|token|apikey)"
# Each form is some clues and a pattern. To save time, the pattern is tried only on a text that has one of the clues.
# Its value must also match the mask, since jobs search their masked texts again.
_FORMS = (
    (("@",), r"""://[^\s/:@]*+:(?![0-9]++[?'",;])(?P<value>[^\s/]{1,500}(?=@))"""),
    (("@",), r"\b(?:s3[an]?|obs|oss)://\w++:(?P<value>[\w/+=%]++)@"),  # such a key may hold a slash
    (("jdbc:oracle",), r"(?i:jdbc:oracle:)\w++:[^\s/:@]++/(?P<value>[^\s/]{1,500}(?=@))"),
    (("identified",), rf"(?i:\bidentified\s++(?:with\s++\w++\s++)?by\s++(?:password\s++|values\s++)?){_VALUE}"),
    (
        ("logon",),
        rf"(?i:\.logon[ \t]++|\blogon[ \t]++[^\s,;/]++/)[^\s,;]++[ \t]*+,[ \t]*+(?P<value>{_QUOTED}|[^\s,;]++)",
    ),
    (("jdbc:teradata",), r"(?i:jdbc:teradata://[^\s/]++/password=)(?P<value>[^\s,'\"]++)"),
    (("!connect",), rf"!connect(?:[ \t]++{_OPERAND}){{2}}[ \t]++(?P<value>{_OPERAND})"),
    (("isql",), rf"\bisql(?:[ \t]++-\w++)*+(?:[ \t]++{_OPERAND}){{2}}[ \t]++(?P<value>{_OPERAND})"),
    (("ftp",), rf"\bftp [^\n]{{0,200}}+\n(?:[ \t]*+open [^\n]++\n)?[ \t]*+user [ \t]*+\S++[ \t]++{_VALUE}"),
    (("password for",), rf"(?i:\bset password for )[^\s=]++\s*+=\s*+(?i:password\()?(?P<value>{_QUOTED})"),
    (("crypt",), rf"(?i:\b(?:aes|pgp_sym)_(?:en|de)crypt\()[^,\n]{{1,200}}+,\s*+(?P<value>{_QUOTED})"),
    (("auth",), rf"(?:\bauth ?= ?|BasicAuth)\((?:{_QUOTED}|[\w.]++), ?(?P<value>{_QUOTED})\)"),
    (("pass:",), rf"-pass(?:in|out)[ \t]++pass:{_VALUE}"),
    (("cookie:",), r"""\bCookie: ++(?P<value>[\w-]++=[^\n'"\\]++|\*++)"""),
    (("@git",), r"https://(?P<value>(?:gh[pousr]_|github_pat_|glpat-)[\w-]++|\*++)@git"),
    (("using",), rf"(?i:\bconnect\s++to\s++\S++\s++user\s++\S++\s++using)\s++{_VALUE}"),
    (("bearer", "authorization"), rf"""(?i:authorization\W{{1,8}}{_SCHEME}|^bearer) ++(?P<value>[^\s'"\\]++)"""),
    (("hook",), r"(?:hooks\.slack\.com/services/\w++/\w++/|/webhook/send\?key=)(?P<value>[\w*-]++)"),
    (("getconnection",), rf"\bgetConnection\((?:\s*+(?:{_QUOTED}|[\w.]++)\s*+,){{2}}\s*+(?P<value>{_QUOTED})"),
    (
        ("kinit", "sudo", "stdin"),
        rf"\becho[ \t]++(?:-n[ \t]++)?(?P<value>{_QUOTED}|[^\s|]++)[ \t]*+\|[ \t]*+"
        r"(?:kinit\b|sudo -S\b|[^\n|;]{0,200}?--password-stdin|passwd --stdin)",
    ),
    (("private key",), r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*+(?P<value>(?:[^-]++|-(?!----))++)"),
    (("mysql", "mariadb"), rf"{_MYSQL}[ \t]{_OPTIONS}-p(?![0-9]++:[0-9]){_VALUE}"),
    (
        ("beeline", "mongo", "cqlsh", "hdbsql"),
        rf"\b(?:beeline|mongo[a-z]{{0,8}}+|cqlsh|hdbsql)[ \t]{_OPTIONS}-p[ \t]++(?!-|[0-9]++:[0-9]){_VALUE}",
    ),
    (("7z", "rar"), rf"\b(?:7za?|(?:un)?rar)[ \t]++[aextl][ \t]{_OPTIONS}-p{_VALUE}"),
    (("zip",), rf"(?<![\w.-])(?:un)?zip[ \t]{_OPTIONS}-[a-z]{{0,3}}P[ \t]++{_VALUE}"),
    (("openssl", "ossutil"), rf"\b(?:openssl|ossutil(?:64)?)[ \t]{_OPTIONS}-k[ \t]++{_VALUE}"),
    (
        ("net use",),
        r"""(?i:\bnet use)(?:[ \t]++(?:[A-Za-z]:|\*))?[ \t]++(?:"\\[^"\n]*+"|\\\S++)(?:[ \t]++/\S++)*+[ \t]++"""
        r"""(?P<value>"[^"\n]*+"|(?![0-9]?>|\*(?!\*))[^\s/&|<>]\S*+)""",
    ),
    (("smbclient",), rf"""\bsmbclient[ \t]{_OPTIONS}-U[ \t]*+["']?[^\s%]++%(?P<value>[^\s"']++)"""),
    (("--account-key",), rf"\baz[ \t]{_OPTIONS}--account-key[ \t=]++{_VALUE}"),
    (("sshpass", " login"), rf"\b(?:sshpass[ \t]++|(?:docker|az) login[ \t]{_OPTIONS})-p[ \t]*+{_VALUE}"),
    (("sqlcmd", "bcp", "isql", "osql"), rf"\b(?:sqlcmd|bcp|[io]sql)[ \t]{_OPTIONS}-P[ \t]*+(?!-){_VALUE}"),
    (("gsql",), rf"\bgsql[ \t]{_OPTIONS}-W[ \t]++(?!-){_VALUE}"),
    (("vsql", "ldap"), rf"\b(?:vsql|ldap[a-z]{{3,6}})[ \t]{_OPTIONS}-w[ \t]++(?!-){_VALUE}"),
    (("redis-cli",), rf"\bredis-cli[ \t]{_OPTIONS}-a[ \t]++{_VALUE}"),
    (("obsutil",), rf"\bobsutil[ \t]{_OPTIONS}-k={_VALUE}"),
    (
        ("curl", "lftp"),
        rf"""\b(?:curl|lftp)[ \t]{_OPTIONS}(?:-[a-zA-Z]{{0,4}}u|--user)[ \t=]*+(?P<open>["'])?[^\s:,]*+[:,]"""
        r"""(?P<value>(?(open)[^\n"']++|(?:'[^'\n]*+'|"[^"\n]*+"|[^\s"']++)))""",
    ),
    (
        ("sqlplus", "sqlldr", "expdp", "impdp", "rman", "userid"),
        rf"(?i:\b(?:sqlplus|sqlldr|expdp|impdp|rman target)(?:[ \t]++-\w++)*+[ \t]++"
        rf"|\buserid[ \t]*+=[ \t]*+){_ORACLE_LOGIN}",
    ),
    (
        ("@",),
        r"(?i:\b(?:conn|connect|exp|imp|sql|sqlldr|expdp|impdp))(?:[ \t]++\w++=\S++){0,20}+[ \t]++"
        rf"(?=[^\s@]{{1,200}}+@){_ORACLE_LOGIN}",
    ),
    (("conn",), rf"(?im:^[ \t]*+conn(?:ect)?)[ \t]++{_ORACLE_LOGIN}(?=[ \t;]*+(?:\n|\Z|(?i:as sys)))"),
)
_CLUES_OF_FORMS = tuple(dict.fromkeys(clue for clues, _ in _FORMS for clue in clues))
# A text in which this pattern finds nothing, in any letter case, spells out no secret. Arrow can search for it.
CLUES = "|".join([*_IN_NAMES, r"[as]k\b", *(clue.replace(".", r"\.") for clue in _CLUES_OF_FORMS)])
# A value that says where the secret comes from, or that there is none.
_NO_SECRET = (
    r"(?i:null|none|true|false)|[?%]|%s|\.\.\.\??|\$(?:[0-9]|[A-Z_][A-Z0-9_]*+|[a-z]++_[a-z_]++)|(?:\$\(|`).*"
    r"|(?:[a-z]++[._][a-z._]++|getpass|input)[(\[].*"
)
_IN_A_CONDITION = r"(?i)(?:\b(?:where|and|or|not|on|when|having)|\bupdate\s[^;]*?(?:\bset|,))[\s(]++\Z"
_AFTER_A_USER = r"(?i)\b(?:userid|asmuser|login|user)[ \t]++[^\s,]++[\s,&]++\Z"
_SQL_WORD = r"(?i:is|in|from|like|as|and|or|not|(?:var)?char\b.*|text|string|[=<>!].*)"
_PLACEHOLDER = r"\*++|[@$#]\{[^{}]*+(?:\}@?)?"


def secrets_in(text: str, *, cautious: bool = False, huawei: bool = False) -> list[Stretch]:
    """Where the text has a secret, or a placeholder for one, in order.

    With `cautious`, any word after `password` and a space counts too. That suits errors and reports, which lose
    nothing by hiding too much.
    """
    has = text.lower().__contains__
    found = list(_after_names(text, cautious, huawei)) if any(map(has, (*_IN_NAMES, *_HUAWEI_KEYS))) else []
    present = set(filter(has, _CLUES_OF_FORMS))
    for clues, pattern in _FORMS if present else ():
        if not present.isdisjoint(clues):
            found += [_unquoted(text, *match.span("value")) for match in _regex(pattern).finditer(text)]
    merged: list[Stretch] = []
    for start, end in sorted(found):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end and not _regex(_NO_SECRET).fullmatch(text, start, end):
            merged.append((start, end))
    return merged


def _unquoted(text: str, start: int, end: int) -> Stretch:
    if not _regex(_QUOTED).fullmatch(text, start, end):
        return start, end
    quote = 2 if text[start] == "\\" else 1
    return start + quote, end - quote


def _after_names(text: str, cautious: bool, huawei: bool) -> Iterator[Stretch]:
    position = 0
    while lead := _regex(_SETTING).search(text, position):
        position = lead.end()
        if found := _value_after(text, lead, cautious, huawei):
            position = found[1]
            yield _unquoted(text, *found)
            while joined := _regex(rf"\s*+\|\|\s*+({_QUOTED})").match(text, position):
                position = joined.end()
                yield _unquoted(text, *joined.span(1))


def _value_after(text: str, lead: re.Match[str], cautious: bool, huawei: bool) -> Stretch | None:
    """The value that follows a name, with its quotes, if it is a secret."""
    name, start = lead["name"], lead.end()
    before = text[max(0, lead.start() - _LOOK_AROUND) : lead.start()]
    is_parameter = before.endswith(("?", "&")) or (before.endswith(";") and lead["equals"] == "=")
    is_signature = is_parameter and _regex(r"(?i)sig|(?:x-\w++-)?signature|accountkey").fullmatch(name)
    is_key = is_signature or ("=" in lead[0] and _is_a_cipher_key(name, before, text, start))
    verdict = _Verdict.SURE if is_key else _verdict(name[-_LONGEST_NAME:], huawei)
    is_working_folder = name in ("PWD", "OLDPWD") and not is_parameter and text.startswith(("/", '"/', "'/"), start)
    if not verdict or is_working_folder or _ends_a_string(text, start):
        return None
    if lead["colon"] == ":" and (verdict is _Verdict.DOUBTFUL or before.endswith(":")):  # as in an ARN
        return None
    if lead["tag"] or lead["pair"]:
        content = _regex(r"(?:[^<\]\s]++|\](?!\]>)|\s++(?![<\]]))++").match(text, start)
        return content and content.span()
    if lead["argument"] and "value" not in lead["argument"] and not _is_a_setter(before, name):
        return None
    if scheme := _regex(rf"""(?i)\\?["']?{_SCHEME} """).match(text, start):
        token = _regex(r"""[^\s'"\\]++""").match(text, scheme.end())
        return token and token.span()
    starts_line = bool(_regex(r"(?:\n|\A)[ \t]*+(?:export[ \t]++)?\Z").search(before))
    pattern = rf"{_QUOTED}|{_UNQUOTED}"
    if is_parameter and _regex(r"(?i)\s{0,99}+(?:jdbc:|\w{1,20}+://)").match(text):
        pattern = r"\{[^{}\n]*+\}|[^;&\n]++"
    elif lead["colon"] and '"' in lead["colon"]:  # a number in JSON
        pattern = r"[0-9*]++"
    elif starts_line and (lead["colon"] or (lead["equals"] and lead["equals"] != "=")):  # as in YAML and properties
        pattern = rf"""{_QUOTED}|[^\n=,#;'"]*[^\s=,#;'"](?=[ \t\r]*+(?:\n|\Z))|{_UNQUOTED}"""
    value = _regex(pattern).match(text, start)
    if not value or (lead["equals"] and _is_next_setting(lead["equals"], value[0])):
        return None
    is_quoted = value[0].lstrip("\\")[:1] in ("'", '"')
    if lead["spaced"]:
        is_value = _follows_as_a_value(name, before, value[0], cautious) or (is_quoted and verdict is _Verdict.SURE)
        return value.span() if is_value else None
    is_condition = not is_parameter and _regex(_IN_A_CONDITION).search(before)
    if verdict is _Verdict.DOUBTFUL:
        is_key_like = len(value[0]) >= 16 or MASK in value[0] or (name.lower().endswith("token") and not is_quoted)
        is_own_line = starts_line and not (is_quoted and " =" in lead[0])  # else it may be a test in SQL
        is_setting = is_parameter or is_own_line or name.startswith("-") or ":" in lead[0] or is_key_like
        return value.span() if is_setting and not is_condition and not value[0].isdigit() else None
    is_number = _regex(r"'?-?[0-9]{1,18}'?").fullmatch(value[0])
    if is_number and name.lower().endswith(("_sk", "_key") if is_condition else "_sk"):  # a surrogate key
        return None
    is_column = is_condition and _regex(r"[:@]?[A-Za-z_][\w.]*+(?:\(.*)?|[01]").fullmatch(value[0])
    return None if is_column else value.span()


def _is_a_cipher_key(name: str, before: str, text: str, start: int) -> bool:
    """`master_key` and `AccountKey` name a warehouse's columns too, which hold numbers and are tested in conditions."""
    if _regex(r"(?i)master_?key").fullmatch(name):
        value = r"""['"](?![0-9]*+['"])""" + (r"|(?![0-9]++\b)[\w*+/=]++(?![.(])" if name.isupper() else "")
    elif name == "AccountKey" and before[-1:] in ("", "\n", "'", '"', "="):
        value = rf"(?![0-9]++\b)[\w*+/=]++(?![.(])|{FILLER}++;\w++="
    else:
        return False
    return bool(_regex(value).match(text, start)) and not _regex(_IN_A_CONDITION).search(before)


def _is_a_setter(before: str, name: str) -> bool:
    """Whether the name is the first argument of a call such as `option("password", "x")`, and not in a list."""
    call = _regex(r"""(?i)(?:option|set|config|put|property|get|getenv)\(\s*+\\?["']\Z""").search(before)
    return name.startswith("--") or bool(call)


def _is_next_setting(equals: str, value: str) -> bool:
    """Whether the secret was left empty, as in `password= user=me`."""
    return equals.startswith("= ") and bool(_regex(r"-|[\w.]++=[^=]").match(value))


def _follows_as_a_value(name: str, before: str, word: str, cautious: bool) -> bool:
    """Whether the word after a secret's name and a space is its value, as in `--password x`."""
    if name.startswith("-"):
        return not word.startswith("-")
    if _regex(_SQL_WORD).fullmatch(word):
        return False
    if before.endswith("configure set "):
        return True
    is_password = _regex(rf"(?i)(?:{_PASSWORD})$").search(name[-_LONGEST_NAME:])
    return bool(is_password and (cautious or _regex(_AFTER_A_USER).search(before)))


def _ends_a_string(text: str, position: int) -> bool:
    """Whether the quote at `position` closes a string, as the second one of `'password=' || x` does."""
    quote, following = text[position : position + 1], text[position + 1 : position + 2]
    if quote not in ("'", '"') or following.strip() not in ("", *"|,)+;$"):
        return False
    return text[max(0, position - _LOOK_AROUND) : position].rpartition("\n")[2].count(quote) % 2 == 1


def spelt_secrets(text: str, *, cautious: bool = True, huawei: bool = False) -> list[Stretch]:
    """The secrets that are written out, and so are neither stars nor a lone placeholder."""
    found = secrets_in(text, cautious=cautious, huawei=huawei)
    return [stretch for stretch in found if not _regex(_PLACEHOLDER).fullmatch(text, *stretch)]


def stands_for_a_secret(text: str, start: int, end: int) -> bool:
    """Whether the placeholder from `start` to `end` is a secret or a part of one, whatever it is called."""
    before, after = text[max(0, start - _LOOK_AROUND) : start], text[end : end + _LOOK_AROUND]
    return any(first <= len(before) < last for first, last in secrets_in(before + FILLER + after, cautious=True))


# Masking, and telling the user of it.


def masked(text: str, stretches: Iterable[Stretch], mask: Callable[[str], str] = lambda _: MASK) -> str:
    parts = []
    position = 0
    for start, end in stretches:
        if end > position or start >= position:  # stretches may overlap
            parts += [text[position:start], mask(text[max(start, position) : end])]
            position = end
    return "".join([*parts, text[position:]])


def redacted(text: str, *, cautious: bool = True) -> str:
    """The text with a mask for each secret that it spells out."""
    return masked(text, spelt_secrets(text, cautious=cautious))


def starred(text: str, stretches: Iterable[Stretch]) -> str:
    """The text with a star for each character of the stretches, so that every line and column stays in place."""
    return masked(text, stretches, lambda secret: re.sub(r"[^\n]", "*", secret))


def blanked(text: str, stretches: Iterable[Stretch]) -> str:
    """The text with spaces over the stretches, which may come in any order."""
    return masked(text, sorted(stretches), lambda stretch: " " * len(stretch))


def without_passwords(text: str) -> str:
    """The text as errors and traces may show it. Every position stays as it is."""
    return starred(text, secrets_in(text, cautious=True))
