"""Builds the Java client with Maven, and uses the jar as its README says."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import uuid

import pytest

from clients import forms
from clients.java import CLIENT, QUICK_JVM, driver, forms_program
from harness import ROOT, parts, rising
from servers.certificates import Certificates
from servers.oncely import Service

README = (CLIENT / "README.md").read_text()
JARS = pathlib.Path("/usr/share/java")
EMPTY_PROJECT = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>example</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>
  <dependencies>{}</dependencies>
</project>"""
JACKSON_USER = """import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.annotation.JsonSerialize;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import oncely.TypeId;

public class User {
  FIELD
  public static void main(String[] args) throws Exception {
    var json = new ObjectMapper();
    User user = json.readValue(args[0], User.class);
    System.out.println(user.id.uuid() + " " + json.writeValueAsString(user));
  }
}"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.M | re.S)


def version():
    header = (ROOT / "include" / "oncely" / "version.h").read_text()
    return ".".join(re.findall(r"^#define ONCELY_VERSION_[A-Z]+ (\d+)$", header, re.M))


def maven(project, repository, goal):
    result = subprocess.run(["mvn", "-o", "-B", f"-Dmaven.repo.local={repository}", goal],
                            cwd=project, env={**os.environ, "MAVEN_OPTS": " ".join(QUICK_JVM)},
                            capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_jar_passes_its_unit_tests_and_runs_the_readme_in_an_empty_project(box):
    repository, client, project = (box.folder / name for name in ("m2", "client", "project"))
    # Maven writes to its repository, so it gets links to Debian's files in folders of its own.
    shutil.copytree("/usr/share/maven-repo", repository, copy_function=os.symlink)
    shutil.copytree(CLIENT, client, ignore=shutil.ignore_patterns("target"))
    built = maven(client, repository, "install")
    tests = sum(source.read_text().count("@Test") for source in client.glob("src/test/**/*.java"))
    assert f"Tests run: {tests}, Failures: 0, Errors: 0, Skipped: 0" in built

    sources = project / "src" / "main" / "java"
    sources.mkdir(parents=True)
    (sources / "Example.java").write_text(blocks("java")[0])
    (sources / "Secure.java").write_text(blocks("java")[1])
    (sources / "Users.java").write_text(blocks("java")[3])
    (project / "pom.xml").write_text(EMPTY_PROJECT.format(blocks("xml")[0]))
    maven(project, repository, "compile")

    (box.folder / "token").write_text("java-s3cret\n")
    box.run("counter", "init", "invoices", "--start", "5000")
    service = Service(box, "--token-file", box.folder / "token")
    jar = repository / "oncely" / "oncely" / version() / f"oncely-{version()}.jar"
    java = ["java", *QUICK_JVM, "--module-path", jar, "--add-modules", "oncely",
            "-cp", project / "target" / "classes"]
    command = [*java, "Example", service.url]
    result = box.execute(command, env={"ONCELY_TOKEN": "java-s3cret"})
    ids, decomposed, bounds, ticket = result.stdout.splitlines()
    first, last = map(int, ids.split(" to "))
    assert last - first >= 1000
    assert decomposed.endswith(f"node={parts(first)[1]}, sequence=0]")
    assert int(re.search(r"first=(\d+)", bounds)[1]) < first
    assert (ticket, result.stderr) == ("invoice 5000", "")

    text, value = box.execute([*java, "Users"]).stdout.split()
    assert forms.describe(text).startswith(f"{text},user,{value},")

    refused = box.execute(command, status=1, env={"ONCELY_TOKEN": "wrong-s3cret"}).stderr
    assert "the token is wrong" in refused and "s3cret" not in refused

    files = Certificates(box.folder / "tls")
    secure = Service(box, "--token-file", box.folder / "token",
                     "--tls-cert", files.server, "--tls-key", files.server_key)
    url = secure.url.replace("http:", "https:")
    assert int(box.execute([*java, "Secure", url, box.folder / "token", files.ca]).stdout) > last


@pytest.mark.server
def test_jpa_stores_the_ids_and_jackson_writes_them_as_strings(box, shared_server):
    shop = CLIENT / "examples" / "shop"
    assert blocks("java")[2] in (shop / "Purchase.java").read_text()
    postgres, database = shared_server("postgresql"), f"shop_{uuid.uuid4().hex}"
    postgres.sql(f"CREATE DATABASE {database} OWNER oncely")
    jars = ["eclipselink", "eclipselink-jpa-2.1-spec", "org.eclipse.persistence.jpa.jpql",
            "postgresql", "jackson-annotations", "jackson-core", "jackson-databind"]
    classes = shutil.copytree(shop, box.folder / "shop")
    (classes / "User.java").write_text(JACKSON_USER.replace("FIELD", blocks("java")[4]))
    path = ":".join([str(classes), *(str(JARS / f"{name}.jar") for name in jars)])
    box.execute(["javac", *(f"-J{flag}" for flag in QUICK_JVM), "-proc:none", "-cp", path,
                 "-d", classes, *classes.glob("*.java"), *CLIENT.glob("src/main/**/*.java")])

    url = (f"jdbc:postgresql://{postgres.endpoint}/{database}"
           f"?user=oncely&password={postgres.PASSWORD}")
    output = box.execute(["java", *QUICK_JVM, "-cp", path, "Shop", Service(box).url, url]).stdout
    recent, found = map(json.loads, output.splitlines())
    stored = postgres.sql("SELECT id FROM purchase ORDER BY id", database).split()
    assert recent == [{"id": id, "item": item} for id, item in zip(stored, ["tea", "rice", "soap"])]
    assert len(stored) == 3 and rising([2**53, *map(int, stored)])
    assert found == recent[0]

    user = f'{{"id":"user_{forms.SUFFIX}"}}'
    printed = box.execute(["java", *QUICK_JVM, "-cp", path, "User", user]).stdout
    assert printed.split() == [forms.UUID, user]


def test_base32_is_the_text_of_a_tsid(box):
    forms.check_base32(box, forms_program(), bits=64)


def test_a_typeid_has_one_spelling(box):
    forms.check_typeid_texts(box, forms_program())


def test_typeids_pass_the_cases_of_their_specification(box):
    forms.check_typeid_vectors(box, forms_program())


def test_a_minted_typeid_holds_the_time_and_random_bits(box):
    forms.check_minted_typeids(box, forms_program())


def test_a_layout_of_53_bits_mints_decomposes_and_ranges(box):
    forms.check_53_bits(box, driver())
