import socket

import pytest

from backends import init, keeps_the_contract, refusal, renews
from harness import ONCELY, rising
from probe import findings
from servers.certificates import Certificates
from servers.mysql import Mysql, OracleMysql

pytestmark = pytest.mark.server
RECORDS = "SELECT name, value FROM oncely_records ORDER BY name"


def test_the_least_privileges_suffice_and_refusals_say_what_is_missing(box, launch):
    server = launch(Mysql())
    server.sql("CREATE USER minter IDENTIFIED BY 'hunter2'; GRANT SELECT ON ids.* TO minter")
    minter = f"mysql://minter:hunter2@{server.endpoint}/ids"
    assert "CREATE for the first init" in box.fails("registry", "init", "--registry", minter)
    assert init(box, server.url) == ""
    assert "INSERT and UPDATE" in refusal(box, minter, "registry_denied", "hunter2")
    server.sql("REVOKE SELECT ON ids.* FROM minter;"
               "GRANT SELECT, INSERT, UPDATE ON ids.oncely_records TO minter")
    init(box, minter, "--namespace", "second")
    assert box.ids("--registry", minter.replace("127.0.0.1", "127.0.0.1:1,localhost"))
    for wrong in (minter.replace("hunter2", "hunter3"), minter + "x"):
        assert server.endpoint in refusal(box, wrong, "registry_denied", "hunter")
    assert "TLS" in refusal(box, minter.replace("mysql:", "mysqls:"), "registry_denied")

    server.sql("GRANT ALL ON *.* TO minter; SET GLOBAL read_only = 1")
    for url in (server.url, minter):
        assert "read-only" in refusal(box, url, "registry_read_only")


@pytest.mark.sanitize
def test_tls_is_verified_both_ways_and_a_crash_under_it_is_survived(box, launch):
    ours, theirs = Certificates(box.folder / "ours"), Certificates(box.folder / "theirs")
    server = launch(Mysql(certificates=ours))
    server.sql("ALTER USER oncely REQUIRE X509")
    url = f"{server.url}?cert={ours.client}&key={ours.client_key}&ca={ours.ca}"
    init(box, url, "--lease", "3s")
    for wrong in (server.url, f"{server.url}?ca={ours.ca}", url.partition("&ca=")[0],
                  url.replace(str(ours.ca), str(theirs.ca)), url.replace("127.0.0.1", "localhost")):
        refusal(box, wrong, "registry_denied", server.PASSWORD)
    worker = box.worker(url)
    for fail, mend in ((server.pause, server.resume), (server.kill, server.start)):
        fail()
        worker.wait_for_refusal("lease_expired")
        mend()
        renews(worker)

    # A server that greets and then freezes, in the middle of the handshake.
    with socket.create_connection(("127.0.0.1", server.port)) as real, \
            socket.create_server(("127.0.0.1", 0)) as frozen:
        frozen.settimeout(30)
        stalled = url.replace(server.endpoint, f"127.0.0.1:{frozen.getsockname()[1]}")
        new = box.start([ONCELY, "new", "--registry", stalled, "--registry-timeout", "1s"])
        with frozen.accept()[0] as client:
            client.sendall(real.recv(4096))
            assert new.wait(15) == 1


def test_hostile_defaults_keep_the_contract_and_a_crash_loses_nothing(box, launch):
    server = launch(Mysql("--autocommit=0", "--transaction-isolation=READ-UNCOMMITTED",
                          "--default-storage-engine=MyISAM", "--default-time-zone=+09:00",
                          "--sql-mode=NO_BACKSLASH_ESCAPES,ANSI_QUOTES", "--log-bin=binlog",
                          "--binlog-format=STATEMENT", "--sync-binlog=0"))
    assert "set sync_binlog = 1" in init(box, server.url)
    keeps_the_contract(box, server.url)
    assert "ENGINE=InnoDB" in server.sql("SET sql_mode = ''; SHOW CREATE TABLE oncely_records")
    server.sql("SET GLOBAL sync_binlog = 1")
    assert init(box, server.url) == ""
    box.worker(server.url).mint()
    before = server.sql(RECORDS)
    server.kill()
    server.start()
    assert server.sql(RECORDS) == before


def test_a_server_that_does_not_sync_gets_no_write_unless_the_url_allows_it(box, launch):
    server = launch(Mysql())
    init(box, server.url)
    before = server.sql(RECORDS)
    server.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 2")
    assert "innodb_flush_log_at_trx_commit = 1" in refusal(box, server.url, "registry_denied")
    assert server.sql(RECORDS) == before
    assert "innodb_flush_log_at_trx_commit is 2" in init(box, server.url)
    assert box.ids("--registry", server.url + "?unsynced=allow")


@pytest.mark.sanitize
def test_a_dropped_idle_connection_is_replaced(box, launch):
    server = launch(Mysql("--wait-timeout=1"))
    init(box, server.url, "--lease", "6s")
    worker = box.worker(server.url)
    renews(worker)
    assert server.sql("SHOW GLOBAL STATUS LIKE 'Aborted_clients'").split()[1] != "0"
    assert worker.ask("stats")["failures"] == 0


def test_oracles_mysql_keeps_the_contract_and_mints_in_every_tls_mode(box, launch):
    server = launch(OracleMysql())
    assert server.sql("SELECT plugin FROM mysql.user WHERE user = 'oncely'") == \
        "caching_sha2_password"
    assert init(box, server.url) == ""
    assert findings(box, server.url).keys() >= {"replication", "connections"}
    keeps_the_contract(box, server.url)
    ids = []

    def mint(query):
        server.sql("FLUSH PRIVILEGES")  # empties the cache, so the whole login is needed
        ids.extend(box.ids("--registry", server.url + query, "--node", "1", "-n", "3"))

    mint("")
    server.sql("SET GLOBAL require_secure_transport = ON")
    ca, other = server.data / "ca.pem", Certificates(box.folder / "other").ca
    for query in ("PREFERRED", "required", f"VERIFY_CA&ca={ca}"):
        mint(f"?ssl-mode={query}")
    assert len(ids) == 12 and rising(ids)
    for query, advice in (("", "ssl-mode=REQUIRED"), ("?ssl-mode=DISABLED", "ssl-mode=REQUIRED"),
                          (f"?ca={ca}", "ssl-mode=VERIFY_CA"),
                          (f"?ssl-mode=VERIFY_IDENTITY&ca={ca}", "ssl-mode=VERIFY_CA"),
                          (f"?ssl-mode=VERIFY_CA&ca={other}", "certificate"),
                          (f"?ssl-mode=REQUIRED&ca={other}", "certificate")):
        assert advice in refusal(box, server.url + query, "registry_denied", server.PASSWORD)
    server.sql("REVOKE INSERT ON ids.* FROM oncely")
    assert "INSERT" in findings(box, server.url + "?ssl-mode=REQUIRED")["writes"]["message"]


def test_required_tls_sends_no_login_to_a_server_that_offers_none(box, launch):
    server = launch(Mysql())
    init(box, server.url + "?ssl-mode=PREFERRED")
    assert "offers no TLS" in refusal(box, server.url + "?ssl-mode=REQUIRED", "registry_denied")
    with socket.create_connection(("127.0.0.1", server.port)) as real, \
            socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        url = server.url.replace(server.endpoint, f"127.0.0.1:{listener.getsockname()[1]}")
        new = box.start([ONCELY, "new", "--registry", url + "?ssl-mode=REQUIRED"])
        with listener.accept()[0] as client:
            client.settimeout(30)
            client.sendall(real.recv(4096))
            assert client.recv(4096) == b"" and new.wait(30) == 1


def test_a_server_with_innodb_read_only_is_passed_over(box, launch):
    stale, primary = launch(Mysql()), launch(Mysql())
    init(box, stale.url, "--nodes", "1-1")
    init(box, primary.url, "--nodes", "2-2")
    stale.sql("SHUTDOWN")
    stale.process.wait(60)
    stale.flags.append("--innodb-read-only")
    stale.start()
    both = stale.url.replace(stale.endpoint, f"{stale.endpoint},{primary.endpoint}")
    assert box.worker(both, wait=False).reply()["node"] == 2
    assert "innodb_read_only" in box.run("doctor", "--registry", stale.url, status=1).stdout
    assert "innodb_read_only" in findings(box, stale.url)["writes"]["message"]
