"""Where each target starts: inputs that work, and the words of its language."""

from pathlib import Path

from fuzz.targets import SEPARATOR
from stampmill.dialects.airflow.macros import FUNCTIONS as AIRFLOW_MACROS
from stampmill.dialects.airflow.time_members import NAMES
from stampmill.dialects.dataarts.objects import OBJECTS
from stampmill.dialects.dataarts.strings import STRING_METHODS
from stampmill.dialects.dolphinscheduler.times import FUNCTIONS, NO_NUMBER
from stampmill.dialects.oozie.functions import SIGNATURES

_EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
_IN_NEW_YORK, _UNGUARDED = 1 << 3, 1 << 5


def seed(choice, *parts):
    return bytes([choice]) + SEPARATOR.join(part.encode() for part in parts)


def _examples(*names):
    return [(_EXAMPLES / name).read_text() for name in names]


def _calls(opener, texts):
    """Each expression over constants, and over cells."""
    cells = ("12", "2024-02-29 23:59:59", "-3", '{"k":[1,2.5,"é"]}')
    return [seed(_IN_NEW_YORK | _UNGUARDED, f"{opener}{text}}}", "2", "a,b", *cells) for text in texts]


def _dataarts_calls():
    arguments = {"date": "Job.planTime", "pattern": '"yyyy-MM-dd"', "list": 'StringUtil.split(a, "-")'}
    arguments |= {"calendar": "'[\"2024-03-11\"]'", "path": '"k[1]"', "name": '"v"', "s": "a", "text": "a"}
    arguments |= dict.fromkeys(("n", "from", "to", "width", "max"), "${n}") | {"nullIsLess": "true"}
    for owner, methods in {**OBJECTS, "a": STRING_METHODS}.items():
        for name, method in methods.items():
            names = (method.signature or "").translate(str.maketrans(",[]", "   ")).split()
            listed = ", ".join(arguments.get(name, "w") for name in names)
            yield f"{owner}.{name}" if method.signature is None else f"{owner}.{name}({listed})"


_OOZIE = _examples(*(f"oozie/{name}" for name in ("job.properties", "coordinator.xml", "datasets.xml", "workflow.xml")))
_BUNDLE = """<bundle-app name="b"><parameters><property><name>q</name><value>1</value></property></parameters>
<coordinator name="c${q}" enabled="true"><app-path>${appRoot}</app-path><configuration><property><name>end</name>
<value>2024-03-31T00:00Z</value></property></configuration></coordinator></bundle-app>"""
_HCATALOG = """<coordinator-app name="c" frequency="0 2 L * *" start="2024-01-01T00:00+0800" end="2024-03-01T00:00+0800"
timezone="Asia/Shanghai"><datasets><dataset name="d" frequency="${coord:endOfMonths(1)}" timezone="UTC"
initial-instance="2023-01-31T00:00+0800"><uri-template>hcat://h:1/db/t/y=${YEAR};m=${MONTH}</uri-template></dataset>
</datasets><input-events><data-in name="i" dataset="d"><start-instance>${coord:offset(-2,'MONTH')}</start-instance>
<end-instance>${coord:offset(0,'DAY')}</end-instance></data-in></input-events><action><workflow><app-path>w</app-path>
<configuration><property><name>p</name><value>${coord:dataInPartitionFilter('i','pig')} ${coord:tableIn('i')}
${coord:dataInPartitionMax('i','m')}</value></property></configuration></workflow></action></coordinator-app>"""
_DATAARTS = _examples(
    *(
        f"trade_report/export/{n}"
        for n in ("jobs/trade_report.job", "scripts/sum_day.script", "scripts/close_month.script")
    )
)

_F_STRINGS = (
    "s3://lake/{a}/dt={at:%Y-%m-%d}/{{{v:05d}}}/{w.upper()[:2]:*^7}",
    "{at}|{b:%G-W%V %e %c %f %z %:z %Z %s}|{b.timestamp():,.3f}|{at.isoformat(' ', 'minutes')}|{b.date()}",
    "{b - timedelta(days=a * 7, hours=-v) + relativedelta(months=c, day=31, hour=2, microsecond=a):%F %T.%f%z}",
    "{at.replace(day=1, tzinfo=None)} {(at + timedelta(1)).astimezone(ZoneInfo('Europe/Berlin')).weekday()}",
    "{a or 0:+#x} {a // 2 % -3 if 0 <= a < 20 and not c else 'none'} {float(c) / 4:e} {str(int(a)).zfill(5)[-1]}",
    "rm -r /x/{a.strip().replace('\\\\', '/'):<9} '{d}' {a is None}",
)
_TYPED_F_STRINGS = (
    "{n:09,d}|{x:z.2%}|{ok}|{amount * 2:.2f}|{day + relativedelta(years=v):%j}|{ts}|{t:%s}|{n / v}|{x > n}",
    "{(ts if ok else day):%F} {n or 'none'} {amount < x} {-amount} {int(x)} {ts.replace(hour=n).microsecond}",
)

_DAG = """from datetime import datetime, timedelta
from airflow import DAG
from shared import Load, TABLES
ARGS = {"start_date": datetime(2024, 3, 1), "params": {"n": 2}}
with DAG("d", schedule="0 2 * * *", default_args=ARGS, user_defined_macros={"f": lambda t: f"{t:%Y}"}):
    for n, table in enumerate(TABLES):
        Load(f"{table} {{{{ f(logical_date) }}}}" + "%s {{ ds }}" % other.x, task_id="t{}".format(n))
    BashOperator(task_id="file", bash_command="load.sh" if TABLES else None)
"""
_SHARED = """TABLES = [name.upper() for name in "a b".split()]
class Load(BaseOperator):
    template_fields = ("text",)
    def __init__(self, text, **more):
        super().__init__(**more)
        self.text = text
"""
SEEDS = {
    "dags": [seed(version, _DAG, _SHARED, "{{ macros.ds_add(ds, params.n) }} {{ ti.x }}") for version in (0, 1)],
    "python": [
        *(seed(_IN_NEW_YORK | 5, text, "2", "a,b", "12", "2024-02-29 23:59:59.123456", "-3") for text in _F_STRINGS),
        *(
            seed(_UNGUARDED, text, "2", "", "12", "2024-11-03T01:30-05:00[America/New_York]", "0")
            for text in _F_STRINGS
        ),
        *(seed(_IN_NEW_YORK | _UNGUARDED | 6, text) for text in _TYPED_F_STRINGS),
    ],
    "macros": [
        seed(0, '/a/dt=@{dateformat("yyyy-MM-dd",-1,DAYS)}@/@{region}@/@{v}@'),
        seed(_IN_NEW_YORK, "x = '@{a}@' @{timestamp()}@ @{dateformat(\"G yy YYYY MMM MMMM w W D F E u a k K h\")} @"),
        seed(_IN_NEW_YORK | 5, "@{dateformat(\"'T'''HH:mm:ss.SSS z Z X XX XXX\",90,MINUTES)}@ \"@{w}@\""),
        seed(2, "/${dateformat(yyyy/MM/dd, -1, MONTH)}/k=${a}"),
        seed(_IN_NEW_YORK | 2, "${timestamp(-10, DAY)} ${dateformat('at' EEEE HH, 1, YEAR)} ${timestamp()}"),
    ],
    "instants": [
        seed(0, "", "2024-03-01", "2024/3/1 9:30:00", "20240301"),
        seed(_IN_NEW_YORK, "", "2024-03-10T02:30:00.123456Z", "2024-11-03 01:30+0530", "0001-01-01 00:00 UTC"),
        seed(1, "dd.MM.yyyy HH:mm:ss.SSS", "29.02.2024 23:59:59.999"),
        seed(_IN_NEW_YORK | 1, "EEE, d MMM yy h:mm a XXX", "Fri, 1 Mar 24 9:30 PM +05:30"),
        seed(1, "yyyyDDD'T'kk Z", "2024366T24 -0800"),
        seed(2, "yyyyMMddHHmmss", "20241332256161"),
        seed(_IN_NEW_YORK | 2, "yy-MMM-d h a Z", "99-December-0 12 AM +0800"),
        seed(3, "Europe/Berlin", "2024-03-31 02:30", "9999-12-31T23:59:59Z"),
    ],
    "dataarts": [
        *_calls("#{", _dataarts_calls()),
        *_calls(
            "#{", ["${n} * 2 / 3 % 2 - -1.5e1", "empty a or not (a == w) ? null : a + 1", "JSONUtil.parse(a).k[0]"]
        ),
        seed(1, "select '${a}', ${v} from ${w} -- $[yyyy] ${ x }", "#{w + '${b}'}", "#{DateUtil.getDay(Job.planTime)}"),
        seed(_IN_NEW_YORK, "/${yyyy/mm/dd-7*2}/${yy-1}/$[yyyy-mm-dd hh24:mi:ss+1-2/24+5/24/60]/$job_id $bizdate"),
        seed(1, "#{${dd} + 1} #{'$[add_months(yyyymm, -12*2)]'} ${v} ${w}", "${yyyymm-1}", "$[hh-1/24]$instance_id"),
    ],
    "airflow": [
        seed(_IN_NEW_YORK, "/{{ params.v }}/{{ a | upper }}/{{ ds[:4] }}/{{ macros.ds_add(ds, -7) }}/{{ ts_nodash }}"),
        seed(
            _IN_NEW_YORK | 2, "{{ data_interval_end | ts }} {{ prev_ds }} {{ run_id }} {{ dag_run.conf.get('a', w) }}"
        ),
        seed(
            _IN_NEW_YORK | _UNGUARDED,
            "{% set t = logical_date.in_tz(dag.timezone).add(days=a | int, hours=1.5).replace(hour=2) %}"
            "{{ t.end_of('week').format('YYYY-MM-DD[T]SSSS Z') }} {{ (t - logical_date).days }} {{ t.date() }}"
            "{{ t - macros.dateutil.relativedelta.relativedelta(months=1, day=31) + macros.timedelta(1) * 2 }}",
        ),
        seed(
            _UNGUARDED | 5,
            "{% for i in range(a | int) if i is odd %}{{ loop.index }}{{ ',' if not loop.last }}{% endfor %}"
            "{%- if w in ['x', v] %}{% set y, z = 1, 2 %}{% elif a %}{{ '%s %02d' % (a, 7 // 2) }}{% endif -%}"
            "{{ y | default(none) ~ '{:02}'.format(3) ~ w.split(' ') | join('-') }}{# note #}{% raw %}{{{% endraw %}",
        ),
        seed(_UNGUARDED, "{{ var.json.a.b[0] }} {{ var.json.v.c }}", '{"c": [1.5, null]}', "w", '{"b": ["x"]}', "[1]"),
        seed(
            _UNGUARDED,
            "{{ macros.ds_format(a, '%Y-%m-%d', '%j %z') }} {{ macros.datetime.fromisoformat(a).isoformat() }}",
            *("2", "w", "2024-02-29", "2024-2-9", "2024-03-01T02:30:00+01:00"),
        ),
    ],
    "dolphinscheduler": [
        *(
            seed(
                _IN_NEW_YORK,
                f"$[{name}(yyyyMMdd HH{',${n}' * (arguments != NO_NUMBER)})]",
                "2",
                "w",
                "-3",
                "12",
            )
            for name, (arguments, _) in FUNCTIONS.items()
        ),
        seed(
            _IN_NEW_YORK, "/${a}/$[yyyy-MM-dd-${v}]/$[HH+${n}*2/24/60]/${system.biz.date} $[0] ${1:-x}", "2", "w", "7"
        ),
        seed(16 | 5, "'${w}' ${${v}}", "w", "$[uu'Q'QQ MMM EEEE DDD ww W a kk SSS - 1]"),
        seed(_IN_NEW_YORK, "$[timestamp(month_end(yyyyMMdd000000,-2*(3+1)))] $[timestamp(${system.datetime})]"),
        seed(0, "$[year_week(yyyy-MM,${n})] $[year_week(x)] $[add_months(yyyy-MM-01, -12+1)] $[yyyyMM-1] $[10]"),
    ],
    "oozie": [
        *_calls(
            "${",
            [
                "(a + v) * -b / 2 mod 3 - 1.5e3",
                "empty a or a lt b and not (v == 2) ? concat(a, trim(w)) : firstNotNull(coord:conf('x.y'), KB)",
                r"replaceAll(a, '(?i)(?<n>[\\d&&[^3]]+?)\\b|\\p{L}{1,2}(?=-)\\Q.\\E$', '$1${n}')",
                "appendAll(w, urlEncode(a), ',')",
                "coord:formatTime(coord:dateOffset(coord:nominalTime(), a, 'MONTH'), 'yyyy-ww')",
                "coord:epochTime(coord:dateTzOffset('2024-03-10T07:00Z', 'America/New_York'), a)",
                "coord:days(a) + coord:conf(b)",
            ],
        ),
        seed(1, r"/${YEAR}${MONTH}/${v}/\${x}/${timestamp()}", "${w}/${a}", " ${b} "),
    ],
    "goldengate": [
        seed(0, *_examples("goldengate/dirprm/map.prm", "goldengate/dirmac/warehouse.mac"), "", "hr", "staff"),
        seed(
            4, "MACROCHAR $\nMACRO $m PARAMS ($a) BEGIN x$a 'q$a' END;\n$m ({1, ?v}) -- c\nOBEY b.mac", "", "MAP ?a.*;"
        ),
        seed(1, "USERID u, PASSWORD ?pw\nNOLIST\nTABLE \"?a\".t, &\n WHERE (c = '?b');\nCOMMENT #x\nLIST"),
    ],
    "tpt": [
        seed(0, *_examples("tpt/load.tpt", "tpt/jobvars.txt"), "", "", "", "4", "orders"),
        seed(
            4,
            "SET a = [1, 'x' || @b];\nINCLUDE @f;\nx = @a -- c\n",
            "f = 'b.tpt'",
            "g = -1.5;",
            "'it''s' || @g",
            "b='u'",
        ),
        seed(1, "DEFINE JOB j (DEFINE OPERATOR o ATTRIBUTES (VARCHAR ARRAY t = @l, INTEGER n = @n); $JOBID);"),
    ],
    "schedules": [
        *(seed(_IN_NEW_YORK, rule) for rule in ("90m", "1d", "1mo", "1h 30m", "2 weeks")),
        seed(0, "1y", "9990-02-28", "9999-12-31 23:59:59"),
        *(seed(_IN_NEW_YORK | 1, rule) for rule in ("*/20 1-3 * mar,nov sun", "@daily", "0 30 2 ? * 6#3 2024-2030")),
        *(seed(16 | 1, rule, "0001-01-01", "2030-01-01T00:00Z") for rule in ("0 0 2 LW * ?", "0 0/5 2 L-2 * ?")),
        seed(_IN_NEW_YORK | 2, "FREQ=MONTHLY;BYDAY=MO,-1FR;BYSETPOS=1,-1;BYHOUR=2;COUNT=9"),
        seed(
            2, "RRULE:FREQ=YEARLY;INTERVAL=2;BYWEEKNO=1,53;WKST=SU;UNTIL=20300101T000000Z", "2020-01-01", "2040-01-01"
        ),
        seed(16 | 2, "FREQ=MINUTELY;INTERVAL=7;BYMONTHDAY=-1;BYSECOND=5"),
    ],
    "files": [
        seed(1, *_OOZIE),
        seed(0, _OOZIE[0].replace("coord.app", "bundle.app"), *_OOZIE[1:], _BUNDLE),
        seed(0, "oozie.coord.application.path : .\\\n  /\n! c\nk\\u00e9 = ${user.name}", _HCATALOG),
        seed(2, *_DATAARTS),
        seed(3, *_DATAARTS),
        seed(4, *_examples("loader_jobs/orders.xml")),
        seed(5, *_examples("loader_jobs/payments.json")),
        seed(6, '\ufeffa, b\r\n1, "x\r\ny"\r\n,\r\n"q""",é'),
        seed(7 | 3 << 5, "title\na,b,c\n1,2,3\n"),
        seed(6 | 1 << 3, "a\tb\n1\t2\n"),
        seed(7 | 2 << 3, '{"a": 1, "b": "x"}\n\n{"a": 1.5, "b": [null, {"c": true}], "d": "\\u00e9"}'),
        seed(6 | 3 << 3, "a,b\n1,2\n"),
    ],
}

_EDGES = (
    "0 -1 2147483647 2147483648 9223372036854775807 -9223372036854775808 1e308 9999 é 𝄞 ٣ ² İ ß \ufeff .. password="
)
_PATTERN = "yyyy yy YYYY MMMM MMM MM LL dd DDD EEE HH hh kk KK mm ss SSS XXX ww G a z Z u F W ''"
_OPERATORS = "== != <= >= && || ? : div mod empty not null true false eq lt ( ) [ ] ' \" \\ ${ }"
_WORDS = {
    "python": "{ } {{ }} : ! ( ) [ ] ' \" = , + - * / // % < == None True at ts day amount ok n x .5 timezone.utc"
    " timedelta( relativedelta( ZoneInfo( str( int( float( .replace( .date() .strftime( .astimezone( .year .zfill("
    " days= month= tzinfo= %f %Z %-d %e >10 ,.2f 05d \tif\t \telse\t \tor\t \tand\t not\t \tis\t",
    "macros": f"{_PATTERN} @{{ }}@ ${{ dateformat( timestamp( DAYS HOURS MILLISECONDS SECOND MINUTE HOUR MONTH YEAR",
    "instants": f"{_PATTERN} T Z UTC GMT +05:30 -0800 +14 24:00 :60 .999999999 02-29 12-31 0001 Sept PM BC EST",
    "dataarts": f"{_OPERATORS} {_PATTERN} #{{ {' '.join(f'{o}.{m}(' for o, ms in OBJECTS.items() for m in ms)}"
    f" {' '.join(f'.{name}(' for name in STRING_METHODS)} $[ hh24 mi /24 /60 add_months( $job_id",
    "airflow": f"{_OPERATORS} {{{{ }}}} {{% %}} {{# if else endif for endfor set in is not none ~ // | [:]"
    f" params. var.json. loop. range( |int |default( |join( |ds |length {'( '.join(AIRFLOW_MACROS)}("
    f" .{'( .'.join(sorted(NAMES))}( days= %Y",
    "dolphinscheduler": f"{_PATTERN} ${{ }} $[ ] ${{v}} ${{w}} ${{a}} ${{system.datetime}} + - * / ( ) , /24 QQ ' \\"
    f" {'( '.join(FUNCTIONS)}( year_week( timestamp( yyyyMMddHHmmss",
    "oozie": f"{_OPERATORS} {'( '.join(SIGNATURES)}( 'DAY' 'YEAR' NaN (?: (?<= (?s) \\\\1 \\\\x{{ [^ *+ {{2,}} $2",
    "dags": "( ) [ ] { } {{ }} * ** , = += % . : None lambda: f' .format( .pop( .update( timedelta( os.getenv( next_ds",
    "goldengate": "MACRO PARAMS BEGIN END; MACROCHAR INCLUDE OBEY COMMENT CHARSET PASSWORD NOLIST"
    " #m ?a -- { } ( ) & ' \"",
    "tpt": "SET INCLUDE DEFINE JOB STEP ATTRIBUTES ARRAY APPLY $LOAD $$JOBID @a @Password || /* */ -- [ ] ' \" = ;",
    "schedules": "FREQ= SECONDLY HOURLY DAILY WEEKLY ;INTERVAL= ;COUNT= ;UNTIL= ;BYDAY= ;BYMONTH= ;BYYEARDAY="
    " ;BYMINUTE= ;BYSETPOS= ;BYWEEKNO= L W # ? */ 31 29 FEB SAT @yearly ms mo 0001- 9999- +14:00",
    "files": f"{'( '.join(SIGNATURES)}( ${{ #{{ @{{ }}@ <![CDATA[ ]]> &amp; &#10; <!-- --> <instance> </instance>"
    ' <include> <input-logic> <decision <global> "value":'
    ' "name": "maskedParams": null [] {} \\u \\ud800 \\n "" NaN month hour',
}
WORDS = {name: [word.encode() for word in f"{words} {_EDGES}".split()] + [SEPARATOR] for name, words in _WORDS.items()}
