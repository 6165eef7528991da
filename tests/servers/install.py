"""Fetches programs into a cache outside the repository, through the machine's own Maven, micromamba, npm and apt."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from tests.servers.base import PASSWORD

_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tests</groupId><artifactId>server</artifactId><version>1</version><packaging>pom</packaging>
  <dependencies>{}</dependencies>
</project>
"""
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "graph-assets-servers"
    folder = Path(os.environ.get("GRAPH_ASSETS_SERVERS") or default).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name: str, recipe: object, build: Callable[[Path], object]) -> Path:
    """The folder that `build` has filled, once for each `recipe`, however many processes ask at once."""
    folder = cache() / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"
    done = folder.with_name(f"{folder.name}.done")
    with FileLock(f"{folder}.lock"):
        if not (done.exists() and folder.exists()):
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            done.touch()
    return folder


def run(*command, **options) -> str:
    """A command's output, which is shown only if it fails."""
    words = [str(each) for each in command]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} ended with {done.returncode}:\n{done.stdout[-4000:]}")
    return done.stdout


def maven(*artifacts: str, exclude: Sequence[str] = ()) -> Path:
    """A folder with the jars that these `group:name:version` need at run time, but for each `group:name` excluded."""
    exclusions = "".join(f"<exclusion>{_coordinates(each)}</exclusion>" for each in exclude)
    pom = _POM.format(
        "".join(
            f"<dependency>{_coordinates(each)}<exclusions>{exclusions}</exclusions></dependency>" for each in artifacts
        )
    )

    def build(folder: Path) -> None:
        (folder / "pom.xml").write_text(pom)
        # Jars of different groups may share a name.
        options = ["-DincludeScope=runtime", "-DoutputDirectory=.", "-Dmdep.prependGroupId=true"]
        speed = ["-Dmaven.artifact.threads=8"]
        with FileLock(cache() / "maven.lock"):
            run("mvn", "--batch-mode", "--quiet", _COPY, *options, *speed, cwd=folder)

    return cached(artifacts[0].split(":")[1], pom, build)


def _coordinates(artifact: str) -> str:
    tags = ("groupId", "artifactId", "version", "classifier")
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(tags, artifact.split(":"), strict=False))


def conda(*packages: str) -> Path:
    """The prefix of an environment with these conda-forge packages, like "openjdk=11". Programs are in its bin/."""

    def build(folder: Path) -> None:
        folder.rmdir()  # micromamba refuses a folder that it did not make.
        with FileLock(cache() / "conda.lock"):
            run("micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge", *packages)

    return cached(packages[0].partition("=")[0], packages, build)


def npm(package: str) -> Path:
    """A folder with this `name@version` in its node_modules/."""

    def build(folder: Path) -> None:
        run(debian("npm", "npm"), "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", package)

    return cached(package.partition("@")[0], package, build)


def debian(program: str, *packages: str) -> Path:
    """A program on the PATH or at an absolute path. If it is absent, these Debian packages are installed."""
    with FileLock(cache() / "apt.lock"):
        if not shutil.which(program):
            if os.geteuid():
                raise RuntimeError(f"{program} is missing. Run: sudo apt-get install {' '.join(packages)}")
            apt = ["apt-get", "-o", "DPkg::Lock::Timeout=600", "--yes"]
            quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            run(*apt, "update")
            run(*apt, "install", "--no-install-recommends", *packages, env=quiet)
    return Path(shutil.which(program))


def java(*classpath: Path, heap: str = "512m", home: Path | None = None) -> list[str]:
    """The start of a command that runs a class from these folders of jars or classes, in the JDK at `home`.

    It favours a quick start. Set GRAPH_ASSETS_SERVER_HEAP, say to 4g, for a JVM that is fit for benchmarks.
    """
    large = os.environ.get("GRAPH_ASSETS_SERVER_HEAP")
    options = [f"-Xmx{large}"] if large else [f"-Xmx{heap}", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    paths = os.pathsep.join(f"{each}{os.pathsep}{each}/*" for each in classpath)
    return [str(home / "bin/java") if home else "java", *options, "-Duser.timezone=UTC", "-cp", paths]


def certificate() -> Path:
    """A folder with a self-signed certificate for 127.0.0.1: public.crt and private.key, and both in server.p12."""

    def build(folder: Path) -> None:
        openssl = debian("openssl", "openssl")
        subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-days", "3650")
        files = ("-keyout", "private.key", "-out", "public.crt")
        run(openssl, "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files, cwd=folder)
        both = ("-in", "public.crt", "-inkey", "private.key", "-out", "server.p12", "-passout", f"pass:{PASSWORD}")
        run(openssl, "pkcs12", "-export", *both, cwd=folder)

    return cached("certificate", PASSWORD, build)
