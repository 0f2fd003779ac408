"""Every kind of job masks the same inline passwords, and leaves the same harmless text alone."""

import pickle
import warnings
from xml.sax.saxutils import escape

import pytest
from fuzz import oversized, strain

import stampmill
from stampmill.errors import MaskingWarning, Source, shown
from stampmill.redaction import MASK, is_secret, redacted

JOBS = {
    "oozie": lambda text: oversized.oozie_job(value=escape(text)),
    "dataarts": lambda text: oversized.dataarts_job(statements=[text]),
    "loader": lambda text: oversized.loader_job(1, escape(text)),
    "cdm": lambda text: oversized.cdm_job(1, text),
}


@pytest.fixture
def planned(tmp_path, engine):
    def value(kind, text, **settings):
        command = JOBS[kind](text)
        strain.write(command.files, tmp_path)
        job = stampmill.load_job(tmp_path / command.arguments[1], engine=engine, **settings)
        return list(job.render(at="2024-03-01T00:00Z").values())[-1]

    return value


@pytest.mark.parametrize(
    ("form", "password"),
    [
        ("user=me password=% ssl=1", "hu'sh,2"),
        ("f(db.password=%, n=1)", "hush"),
        ("curl -H 'Authorization: Token %' h", "hush"),
        ("echo % | kinit etl", "hush"),
        ("echo '%' | sudo -S ls", "hush"),
        ('echo -n "%" | docker login -u a --password-stdin', "hush"),
        ("openssl enc -aes-256-cbc -k % -in f", "hush"),
        ("ossutil ls -i id -k %", "hush"),
        ("zip -rP % a.zip d", "hush"),
        ("unzip -P % a.zip", "hush"),
        ("7z a -p% a.7z", "hush"),
        ("cqlsh -u a -p %", "hush"),
        ("hdbsql -u a -p %", "hush"),
        ("az storage blob list --account-key %", "hush"),
        ("$MYSQL -uetl -p% db", "hush"),
        ('getConnection(url, "etl", "%")', "hush"),
        ('os.getenv("DB_PASSWORD", "%")', "hush"),
        ("curl https://hooks.slack.com/services/T0/B0/%", "hush"),
        ("host: h\npassword: %\nport: 1", "hush"),
        ('{"user":"me","password":"%"}', 'hu\\"sh h'),
        ('curl -d "{\\"api_key\\": \\"%\\"}"', "hush"),
        ("sqoop --password % --table t", "hush"),
        ("sqoop --password '%' --table t", ", hush"),
        ("java -Dfs.s3a.secret.key=% x", "hu/sh+="),
        ("create user u identified by %;", "hush"),
        ("CREATE USER u IDENTIFIED WITH sha2 BY '%';", "hu''sh"),
        ("create user u with password '%' valid until 'x'", "hush"),
        ("with ('user' = 'me', 'password' = '%')", "hush"),
        ("call f(access_token => '%')", "hush"),
        ("get sftp://me:%@h:22/in now", "hu@s:h"),
        ("connect jdbc:oracle:thin:me/%@h:1521:x", "hush"),
        ("jdbc:sqlserver://h;pwd=%;a=b", "hush hush"),
        ("mysql -uetl -p% -h db", "hush"),
        ("mysqldump -h db \\\n  -p'%' shop", "hu sh"),
        ("hadoop fs -ls s3a://AKIA:%@bucket/x", "hu/sh+"),
        ("java -Dtoken=% x", "hush"),
        ("user:me password:%", "hush"),
        ('{"password":%}', "12345"),
        ("sqlplus etl/%@orcl @run.sql", "hush"),
        ("sqlplus -s etl/% <<EOF", "hush"),
        ("sqlldr userid=etl/%@orcl control=a/b.ctl", "hush"),
        ("connect etl/%@orcl", "hush"),
        ("beeline -u 'jdbc:hive2://h/db;a=b' -n etl -p % -e 'x'", "hush"),
        ("sshpass -p % ssh -p 22 h", "hush"),
        ("docker login -u me -p % reg", "hush"),
        ("sqlcmd -S h -U u -P %", "hush"),
        ("gsql -d db -p 8000 -U u -W % -r", "hush"),
        ("redis-cli -p 6379 -a % ping", "hush"),
        ("curl -s -u a:% https://h", "hush"),
        ("curl --user 'a:%' https://h", "hu sh"),
        ("curl -H 'Authorization: Bearer %' https://h", "hu.sh-1"),
        ('{"Authorization": "Basic %"}', "aHVzaA=="),
        (".LOGON tdp/user,%;", "hush"),
        ("db2 connect to d user u using %", "hush"),
        ("USERID ggs, PASSWORD %, ENCRYPTKEY default", "hush"),
        ("<password>%</password>", "hu sh"),
        ("<name>fs.obs.secret.key</name> <value>%</value>", "hush"),
        ('<p name="db.password" value="%"/>', "hush"),
        ('df.option("password", "%").load()', "hush"),
        ("PGPASSWORD=% psql -p 5432", "hush"),
        ("export API_TOKEN='%'; run", "hush"),
        ("a = 1\ndb.password = %\nb = 2", "hu sh&1"),
        ("set fs.s3a.secret.key = %;", "hush"),
        ("select 1 from u where password = '%'", "hush"),
        ("AccountName=a;AccountKey=%;b=c", "hush=="),
        ("AccountKey=%;AccountName=a", "hush=="),
        ("SharedAccessSignature=%", "hush"),
        ("create table t with (MASTER_KEY='%')", "hush"),
        ("copy t from 'f' MASTER_SYMMETRIC_KEY '%'", "hush"),
        ("isql -v dsn etl % -b < q.sql", "hush"),
        ("osql -U etl -P %", "hush"),
        ("Driver=d;UID=etl;PWD=%", "/hush"),
        ("logon tdp/etl,%;", "hush"),
        ("jdbc:teradata://h/PASSWORD=%,USER=etl", "hush"),
        ("!connect jdbc:hive2://h:10000 etl %", "hush"),
        ("sqlplus /nolog\nconnect etl/%\nexit", "hush"),
        ("sqlldr control=x.ctl etl/%@orcl", "hush"),
        ("ftp -n h\nuser etl %\nbye", "hush"),
        ("SET PASSWORD FOR etl = '%'", "hush"),
        ("select aes_encrypt(ssn, '%') from t", "hush"),
        ("get(url, auth=('etl', '%'))", "hush"),
        ("openssl rsa -passin pass:% -in k", "hush"),
        ("curl -H 'Cookie: %' h", "id=hush"),
        ("git clone https://%@github.com/a/b", "ghp_hush"),
        ("curl https://h/cgi-bin/webhook/send?key=%", "hush-1"),
        ("https://h/x?sv=1&sig=%", "hush"),
        ("aws configure set aws_secret_access_key %", "hush"),
        ("-----BEGIN RSA PRIVATE KEY-----\n%-----END RSA PRIVATE KEY-----", "hush\n"),
    ],
)
def test_a_password_is_masked(planned, form, password):
    text = form.replace("%", password)
    for kind in JOBS:
        with pytest.warns(MaskingWarning, match=r"masked in '.+; show_secrets \(--show-secrets\)") as told:
            assert planned(kind, text) == form.replace("%", MASK), kind
        assert len(told) == 1
        assert planned(kind, text, show_secrets=True) == text, kind
    error = stampmill.DataError(f"cannot use {shown(text)}", Source(text).span(0, 1), hint=text, value=text)
    for each in (error, pickle.loads(pickle.dumps(error)), stampmill.DataError("x").but(cause=text, value=[text])):
        assert password.strip() not in f"{each} {each!r} {each.cause} {each.hint} {each.value}"


@pytest.mark.parametrize(
    "text",
    [
        "select 1 from f where cloud_sk=12 and hw_sk='20240101' and api_key = 1001",
        "echo done | tee log; unzip -p a.zip f; gzip -P x; sort -k 2 f",
        "select 1 where a = password or 'x' = b",
        "select password, token::text from t where password is null or password = old_password",
        "select 1 from a join b on a.token=b.token where a.password=? or password='' or secret=null",
        "select 'password=' || x || ', token: ' || y from t where s like '%password=%'",
        "select 1 from t where t.token='BTC' and token = 'ETH' and is_secret = 'N' and password_changed='Y'",
        "/keys/token=01/pass=2 sk=3",
        "psql --no-password shop --password-file /etc/p --password --verbose",
        "http://h:80/a@b http://h:80?to=a@b",
        "password_table=logins secretary: Kim",
        "mkdir -p /x; ssh -p 22 h; cp -p a b; docker run -p 80:80 -p3306:3306 mysql; scp -P 22 a b; psql -p 5432",
        "mysql -P3306 -p shop; mkdir -p /x",
        "export PWD=/home/etl OLDPWD=/tmp; isql dsn etl -b; isql dsn < q.sql; isql -S srv -U etl -i q.sql",
        "AccountKey=1001",
        "select 1 from f join d on f.AccountKey=d.AccountKey where master_key = 'a' and\nAccountKey=k",
        "select master_key = d.id from d start with a = 1\nconnect by a/2 = b",
        "mysql -e 'select 1' | tar -pxf x",
        "sqlplus / as sysdba; sqlplus /nolog @a/b.sql; kinit hive/h@REALM; curl -u me https://h:80/x",
        "delete from f where date_sk='20240201' and account_key=1001 and exam_pass=1 and f.account_key=d.id",
        "select 1 from t where sk='a' and t.pass=1 and token=x and card_token='t' and a.api_key=b.api_key",
        "update t set password = new_password, token_count=1, partition_key='a' where next_page_token='x'",
        "insert into t partition (pass='first', key='k') select 'password', 'token' from u",
        "create table u (password varchar(20), api_token string comment 'x', token text)",
        "PGPASSWORD=$DB_PASS psql; mysql -p$1; password = os.environ['P']; cd $PWD; PASSWORD=$(cat f)",
        "select a,\n  pass = 'Y'\nfrom t -- arn:aws:secretsmanager:r:1:secret:name",
        "/************/ select 1 -- enter the password here",
    ],
)
def test_harmless_text_is_kept(planned, text):
    with warnings.catch_warnings(action="error"):
        for kind in JOBS:
            assert planned(kind, text) == text, kind


SECRET = """
    password PASSWORD db.password db_password_2 password_prod UserPassword PGPASSWORD MYSQL_PWD passwd passphrase DbPwd
    connection.sftpPassword javax.jdo.option.ConnectionPassword trustStorePassword encrypted_password pass db_pass
    DbPass db.pass dbpass ftp_pw secret client_secret clientSecret secret_key SECRET_KEY_2 AccessKey accessKeyId APIKey
    api_key apikey x-api-key aws_secret_access_key fs.s3a.secret.key fs.obs.access.key private_key S3SecretKey
    fs.azure.account.key.a.blob.core.windows.net storage_account_key linkConfig.securityKey token api_token authToken
    access_token X-Auth-Token github_token obs_sk toJobConfig.dek toJobConfig.iv
    credentials Authorization LogonMechData --password
"""
ORDINARY = """
    date_sk customer_sk ss_sold_date_sk dateSk account_key AccountKey security_key partition_key key primary_key
    sort_key s3_key order_key row.key exam_pass ExamPass boarding_pass first_pass pass_rate pass_count bypass compass
    passenger_id passport_no is_secret isSecret has_password secretary secret_name trade_secret token_count token_id
    token_type tokens tokenizer next_page_token nextPageToken continuation_token password_file password_changed_at
    password_reset_count passwordless hadoop.security.credential.provider.path api_key_name task risk peak iv
    --no-password --password-file public_key keytab user
"""


@pytest.mark.parametrize("form", ["https://h/x?sk=%&a=1", "x ak=% y"])
def test_ak_and_sk_are_secret_only_in_huaweis_jobs(planned, form):
    names = ["sk", "ak", "SK", "linkConfig.sk", "linkConfig.ak"]
    assert all(is_secret(name, huawei=True) and not is_secret(name) for name in names)
    text = form.replace("%", "HUSHHUSHHUSHHUSH1234")
    assert planned("oozie", text) == text
    for kind in JOBS.keys() - {"oozie"}:
        with pytest.warns(MaskingWarning):
            assert planned(kind, text) == form.replace("%", MASK)


def test_which_names_are_secret():
    assert [name for name in SECRET.split() if not is_secret(name)] == []
    assert [name for name in ORDINARY.split() if is_secret(name)] == []


@pytest.mark.parametrize(
    ("kind", "macro"), [("loader", "@{u}@"), ("cdm", "${u}"), ("dataarts", "${u}"), ("oozie", "${u}")]
)
def test_a_password_inside_a_variable_is_masked(planned, kind, macro):
    with pytest.warns(MaskingWarning):
        assert planned(kind, macro, vars={"u": "ftp://me:hush@h"}) == f"ftp://me:{MASK}@h"


def test_an_error_masks_a_secret_cell_and_keeps_its_advice(compile):
    with pytest.raises(stampmill.DataError) as raised:
        compile("${api_token * 2}", "oozie").render({"api_token": "hush"})
    assert "hush" not in f"{raised.value} {raised.value!r}"
    error = stampmill.DataError("'hush' is no number", column="pwd", value="hush")
    assert str(error) == f"column 'pwd', value '{MASK}': '{MASK}' is no number"
    with pytest.raises(stampmill.TemplateError, match=r"-D password=\.\.\.\) or as a column"):
        compile("@{password}@").render()


@pytest.mark.parametrize(
    ("kind", "macro"),
    [
        ("loader", '@{dateformat("yyyy", 0, DAYS)}@'),
        ("cdm", "${dateformat(yyyy, 0, DAY)}"),
        ("dataarts", '#{DateUtil.format(Job.planTime, "yyyy")}'),
        ("oozie", "${coord:formatTime(coord:nominalTime(), 'yyyy')}"),
    ],
)
def test_a_macro_is_masked_whole_or_not_at_all(planned, kind, macro):
    assert planned(kind, f"password=a{macro}b {macro} ftp://h:{macro}/x") == f"password={MASK} 2024 ftp://h:2024/x"


def test_a_dataarts_expression_keeps_its_code_and_hides_its_strings(planned):
    assert planned("dataarts", '#{true ? "password=hush" : "b"} #{"token" == "x"}') == f"password={MASK} false"


def test_a_parameter_that_is_an_inline_password_is_secret_and_in_use(tmp_path):
    strain.write(oversized.dataarts_job([("p", "hush")], ["alter user u identified by '${p}'"]).files, tmp_path)
    job = stampmill.load_job(tmp_path / "j.job")
    assert "hush" not in str(job.render())
    assert job.diagnostics == ()


def test_an_error_does_not_quote_a_secret_cell_that_is_joined_to_another(compile):
    with pytest.raises(stampmill.DataError, match="not a whole number") as caught:
        compile("{int(user + password)}").render({"user": "etl", "password": "hush"})
    assert "hush" not in str(caught.value)


def test_a_script_error_quotes_no_login(compile):
    with pytest.raises(stampmill.TemplateError) as raised:
        compile("Url = 'sftp://me:hush@h' || 'never closed", "tpt")
    assert "sftp://me:****@h" in str(raised.value)


def test_a_share_s_login_is_masked(planned):
    with pytest.warns(MaskingWarning):
        assert planned("oozie", "smbclient //h/s -U etl%hush") == f"smbclient //h/s -U etl%{MASK}"


@pytest.mark.parametrize(
    "text", ['{password or "hush"}', "{{ params.get('password', 'hush') }}", "{{ params.api_key | default('hush') }}"]
)
def test_an_explanation_hides_a_secret_s_default(compile, text):
    template = compile(text, None, vars={"password": "other"})
    with pytest.warns(MaskingWarning):
        assert "hush" not in str(template.explain())


@pytest.mark.parametrize(
    "command",
    [r"net use Z: \\h\s {} /user:etl", r"NET USE \\h\s /user:corp\etl {}", r'net use * "\\h\my share" "{}" /p:no'],
)
def test_the_password_of_a_windows_share_is_masked(command):
    assert redacted(command.format("hush")) == command.format(MASK)


@pytest.mark.parametrize("rest", ["", " /user:etl", " * /user:etl", " /delete && dir", " 2>nul", "\ncopy a b"])
def test_a_windows_share_with_no_password_is_left_alone(rest):
    assert redacted(r"net use Z: \\h\s" + rest) == r"net use Z: \\h\s" + rest
