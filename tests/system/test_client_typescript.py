"""The npm package as a user installs it, and what is special to Node: the event loop, clusters,
worker threads and snapshots. The conformance suite covers what all clients share."""

import json
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import uuid

import pytest

from clients import forms, typescript
from harness import ROOT, parts, read_line, rising, wait_until
from servers.certificates import Certificates
from servers.oncely import Service

EXAMPLES = re.findall(r"```ts\n(.*?)```", (typescript.SOURCE / "README.md").read_text(), re.S)
REGISTRY = "--registry=sqlite:ids.db"
PRELUDE = """import assert from "node:assert/strict";
import { Snowflake } from "oncely";
const url = process.env.ONCELY_URL;
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm") / "project"
    typescript.install(folder)
    assert [path.name for path in (folder / "node_modules").glob("[!.]*")] == ["oncely"]
    typescript.lend(folder, "@types/node", "@types/pg", "pg", "drizzle-orm")
    return folder


@pytest.fixture
def module(project):
    """module(source) writes an ES module into the project, and returns the command that runs it."""
    def write(source):
        path = project / f"{uuid.uuid4().hex}.mjs"
        path.write_text(PRELUDE + source)
        return ["node", path]
    return write


def serve(box, *settings, flags=()):
    box.run("registry", "init", REGISTRY, *settings)
    service = Service(box, REGISTRY, *flags)
    box.env["ONCELY_URL"] = service.url
    return service


def compile_strictly(box, project, *arguments):
    box.execute([*typescript.TSC, "--strict", "--module", "node16", "--target", "es2022",
                 *arguments], cwd=project, timeout=300)


@pytest.mark.parametrize("name", ["forms", "layout", "minter", "replies"])
def test_the_unit_tests_pass(box, name):
    tests = typescript.compiled_tests() / f"{name}.test.js"
    assert re.search(r"# pass [1-9]", box.execute(["node", "--test-reporter=tap", tests]).stdout)


def test_the_package_has_the_version_of_the_library():
    header = (ROOT / "include" / "oncely" / "version.h").read_text()
    version = json.loads((typescript.SOURCE / "package.json").read_text())["version"]
    assert version.split(".") == re.findall(r"^#define ONCELY_VERSION_[A-Z]+ (\d+)$", header, re.M)


def test_the_readmes_examples_are_well_typed_and_run(box, project):
    service = serve(box)
    box.run("counter", "init", "invoices", REGISTRY)
    programs = [text.replace("http://127.0.0.1:8080", service.url) for text in EXAMPLES[:-1]]
    narrow = ["--registry=sqlite:narrow.db"]
    box.run("registry", "init", *narrow, "--layout", forms.JS53)
    programs[3] = programs[3].replace(service.url, Service(box, *narrow).url)
    programs[1] += "console.log(JSON.stringify(await handler()));"
    for number, text in enumerate(programs):
        (project / f"readme{number}.mts").write_text(text)
    (project / "required.cts").write_text(f"""import oncely = require("oncely");
        void oncely.Snowflake.open("{service.url}").then(async (ids) => {{
          // @ts-expect-error An ID is not a number.
          const id: number = ids.next();
          console.log(typeof id, ids instanceof (await import("oncely")).Snowflake);
        }});""")
    # The declarations must not need @types/node.
    compile_strictly(box, project, "--typeRoots", "none", "required.cts", *project.glob("readme*"))
    expected = [r"\d{18,19} is number 0 of node \d+ at 20.*Z\n", r'\{"id":"\d{18,19}"\}\n',
                r'\{"id":"264905529753600001"\} true 2026-01-01T00:00:00.000Z\n',
                r'\{"id":\d{15,16}\} \d+\n', r"01221H8Q1MMZR\n38352658567418872n\n",
                rf'\{{"id":"user_\w{{26}}"\}}\nuser {forms.UUID} 2026-01-01T00:00:00.000Z\n',
                r"1n \[ 2n, 3n, 4n \]\n"]
    assert len(expected) == len(programs)
    for number, pattern in enumerate(expected):
        result = box.execute(["node", project / f"readme{number}.mjs"])
        assert re.fullmatch(pattern, result.stdout) and result.stderr == ""
    assert box.execute(["node", project / "required.cjs"]).stdout == "bigint true\n"


@pytest.mark.server
def test_the_example_stores_exact_ids_in_postgresql(box, project, shared_server):
    example, server = typescript.SOURCE / "examples" / "orders.mts", shared_server("postgresql")
    assert EXAMPLES[-1] in example.read_text()
    compile_strictly(box, project, "--skipLibCheck", shutil.copy(example, project))
    serve(box)
    server.sql("CREATE DATABASE drizzle OWNER oncely", "postgres")
    box.env["DATABASE_URL"] = server.url.removesuffix("ids") + "drizzle"
    orders = json.loads(box.execute(["node", project / "orders.mjs"]).stdout)
    assert [order["item"] for order in orders] == ["tea", "rice", "salt"]
    stored = server.sql("SELECT id FROM orders ORDER BY id", "drizzle").split()
    assert [order["id"] for order in orders] == stored


def test_cluster_workers_and_worker_threads_each_have_their_own_node(box, module):
    serve(box)
    batches = json.loads(box.execute(module("""
        import cluster from "node:cluster";
        import { once } from "node:events";
        import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
        const ids = await Snowflake.open(url);
        const mine = ids.batch(10000).map(String);
        if (!isMainThread) {
          assert.deepEqual(workerData, {});
          const [posted] = await once(parentPort, "message");
          assert.deepEqual(posted, {});
          parentPort.postMessage(mine);
        } else if (cluster.isWorker) {
          process.send(mine, () => cluster.worker.disconnect());
        } else {
          const threads = [1, 2].map(() => new Worker(process.argv[1], { workerData: ids }));
          threads.forEach((thread) => thread.postMessage(ids));
          const workers = [...threads, cluster.fork(), cluster.fork()];
          const theirs = await Promise.all(workers.map((worker) => once(worker, "message")));
          console.log(JSON.stringify([mine, ...theirs.map(([message]) => message)]));
        }""")).stdout)
    assert len({parts(batch[0])[1] for batch in batches}) == 5
    assert len({number for batch in batches for number in batch}) == 50000


def test_after_a_blocked_event_loop_next_names_the_fix_and_the_fix_works(box, module):
    serve(box, "--lease", "1s", "--max-drift", "100ms")
    printed = box.execute(module("""
        const ids = await Snowflake.open(url, { maxWaitMs: 30000 });
        const mint = [() => ids.nextAsync(), () => ids.ready().then(() => ids.next())];
        console.log(String(await ids.nextAsync()));
        for (const again of mint) {
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
          assert.throws(() => ids.next(), { code: "lease_expired", message: /await ids.ready/ });
          console.log(String(await again()));
        }
        await ids.close();
        console.log("closed");""")).stdout.split()
    assert printed.pop() == "closed"
    assert len(printed) == 3 and rising([int(number) for number in printed])


HANDLER = """
    import { createInterface } from "node:readline";
    const ids = await Snowflake.open(url, { maxWaitMs: 30000 });
    for await (const line of createInterface({ input: process.stdin })) {
      await ids.ready();
      console.log(String(ids.next()));
    }"""


def start_handler(box, command):
    process = box.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def call():
        process.stdin.write(b"\n")
        return int(read_line(process.stdout))
    return process, call


def test_a_frozen_process_never_mints_in_the_node_that_another_has_taken(box, module):
    serve(box, "--lease", "1s", "--max-drift", "100ms")
    process, call = start_handler(box, module(HANDLER))
    before = call()
    process.send_signal(signal.SIGSTOP)
    node = parts(before)[1]
    successor = box.worker("sqlite:ids.db", node=node)
    process.send_signal(signal.SIGCONT)
    after = call()
    assert after > before and parts(after)[1] != node == parts(successor.wait_for_ids()[0])[1]


def test_minting_starts_the_renewal_when_the_monotonic_clock_stood_still(box, module):
    """To the client, a freeze that only the wall clock saw is a forward step. The renewal's own
    timer is set for about 200 s, which is beyond this test's timeout."""
    serve(box, "--lease", "10m")
    result = box.execute(module("""
        import { subscribe } from "node:diagnostics_channel";
        import { setTimeout as delay } from "node:timers/promises";
        const ids = await Snowflake.open(url);
        let requests = 0;
        subscribe("http.client.request.start", () => requests++);
        await ids.ready();
        await delay(100);
        console.log(requests);
        const clock = Date.now;
        Date.now = () => clock() + 300000;
        ids.next();
        while (requests === 0) await delay(5);
        console.log("renewing");"""), timeout=60)
    assert result.stdout == "0\nrenewing\n"


def test_a_request_under_way_does_not_keep_the_process_alive(box, module):
    service = serve(box, "--lease", "1s")
    process, call = start_handler(box, module(HANDLER))
    call()
    service.process.send_signal(signal.SIGSTOP)
    port = f":{service.http_port:04X} 01 "
    sockets = pathlib.Path("/proc/net/tcp")
    wait_until(lambda: port in sockets.read_text(), what="a renewal's connection")
    process.stdin.close()
    assert process.wait(30) == 0


def test_opening_is_refused_while_a_startup_snapshot_is_built(box, project):
    """A snapshot's script must be one file, so this one carries the package's modules."""
    serve(box)
    modules = ",".join(f'"./{path.name}": (exports, require) => {{{path.read_text()}}}'
                       for path in (project / "node_modules" / "oncely" / "dist").glob("*.js"))
    (box.folder / "entry.js").write_text(f"""
        const modules = {{{modules}}}, loaded = {{}};
        function load(name) {{
          if (!modules[name]) return require(name);
          if (!loaded[name]) modules[name](loaded[name] = {{}}, load);
          return loaded[name];
        }}
        const {{ Snowflake, Tickets }} = load("./index.js"), url = process.env.ONCELY_URL;
        for (const opening of [Snowflake.open(url), Tickets.open(url, "c")]) {{
          opening.catch((error) => console.log(error.code, error.message));
        }}
        require("v8").startupSnapshot.setDeserializeMainFunction(async () => {{
          console.log(String((await Snowflake.open(process.env.ONCELY_URL)).next()));
        }});""")
    snapshot = ["node", "--snapshot-blob", "snapshot.blob"]
    printed = box.execute([*snapshot, "--build-snapshot", "entry.js"]).stdout
    assert len(re.findall("^invalid_argument .*snapshot", printed, re.M)) == 2
    assert box.execute(snapshot).stdout != box.execute(snapshot).stdout


def test_a_token_and_an_authority_reach_the_service(box, module):
    certificates = Certificates(box.folder / "tls")
    (box.folder / "token").write_text("a-token-of-some-length\n")
    serve(box, flags=["--token-file", "token", "--tls-cert", certificates.server,
                      "--tls-key", certificates.server_key])
    printed = box.execute(module("""
        import { readFileSync } from "node:fs";
        const secure = url.replace("http:", "https:");
        const [ca, token] = [readFileSync("tls/ca.pem"), readFileSync("token", "utf8")];
        await assert.rejects(Snowflake.open(secure, { ca }), { code: "unauthorized" });
        await assert.rejects(Snowflake.open(secure, { token }),
                             { code: "registry_unavailable", message: /certificate/ });
        console.log(typeof (await Snowflake.open(secure, { ca, token })).next());""")).stdout
    assert printed == "bigint\n"


def test_a_tight_loop_waits_out_long_ticks_in_a_layout_with_a_low_node(box, module):
    layout = "time:39,sequence:3,node:16,tick=20ms"
    serve(box, "--layout", layout, "--max-drift", "0")
    *ids, node, first, last = box.execute(module("""
        const ids = await Snowflake.open(url);
        const { first, last } = ids.layout.range(1750000000007, 1750000000041);
        const minted = Array.from({ length: 100 }, () => ids.next());
        assert.ok(ids.layout.decompose(minted[99]).time <= Date.now());
        console.log([...minted, ids.node, first, last].join(" "));""")).stdout.split()
    assert rising([int(number) for number in ids])
    assert {int(number) & 0xFFFF for number in ids} == {int(node)}
    window = box.json("range", "--layout", layout, "--from", "1750000000007",
                      "--to", "1750000000041")
    assert (window["first"], window["last"]) == (first, last)


def test_base32_is_the_text_of_a_tsid(box):
    forms.check_base32(box, typescript.forms_program(), bits=64)


def test_a_typeid_has_one_spelling(box):
    forms.check_typeid_texts(box, typescript.forms_program())


def test_typeids_pass_the_cases_of_their_specification(box):
    forms.check_typeid_vectors(box, typescript.forms_program())


def test_a_minted_typeid_holds_the_time_and_random_bits(box):
    forms.check_minted_typeids(box, typescript.forms_program())


def test_a_layout_of_53_bits_mints_decomposes_and_ranges(box):
    forms.check_53_bits(box, typescript.driver())


def test_every_id_of_a_layout_of_53_bits_is_exact_as_a_number(box, module):
    serve(box, "--layout", forms.JS53)
    exact, numbers = json.loads(box.execute(module("""
        const ids = await Snowflake.open(url);
        const all = [...ids.batch(300), ids.layout.range(0, Infinity).last];
        assert.ok(all.map(Number).every(Number.isSafeInteger));
        console.log(JSON.stringify([all.map(String), all.map(Number)]));""")).stdout)
    assert numbers == [int(text) for text in exact] and numbers[-1] == 2**53 - 1


@pytest.mark.long
def test_the_benchmark_runs(box):
    command = [sys.executable, ROOT / "bench" / "clients_typescript.py", "--calls", "100000",
               "--seconds", "0.2"]
    printed = subprocess.check_output(command, text=True, timeout=600)
    assert re.search(r"ratio \d.*\n.*\d% of the bit budget", printed)
