"""One Kafka broker that is its own KRaft controller. A second listener asks for SASL over TLS."""

from tests.servers.base import HOST, Server, free_port, listens
from tests.servers.install import java, maven, run

PASSWORD = "loopback-only"
_LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule"


class Kafka(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.secure_port = free_port()
        self.secure_url = f"{HOST}:{self.secure_port}"
        self.certificate = self.folder.absolute() / "certificate.pem"

    @classmethod
    def install(cls):
        return maven("org.apache.kafka:kafka_2.13:4.1.0", "org.slf4j:slf4j-simple:1.7.36")

    @property
    def url(self):
        return f"{HOST}:{self.port}"

    def prepare(self):
        controller = f"{HOST}:{free_port()}"
        listeners = f"PLAIN://{self.url},SECURE://{self.secure_url}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAIN:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "PLAIN",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.secure.plain.sasl.jaas.config": f'{_LOGIN} required user_loader="{PASSWORD}";',
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",  # So ACLs bind only the second listener's user.
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "keystore.pem",
            "log.dirs": "data",
            "log.cleaner.dedupe.buffer.size": 2**22,
            "auto.create.topics.enable": "false",
            "broker.session.timeout.ms": 3000,  # How long a restart after a crash waits for the old broker's lease.
            "broker.heartbeat.interval.ms": 500,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
        }
        (self.folder / "server.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        self._make_certificate()
        storage = ["kafka.tools.StorageTool", "format", "--cluster-id=Z3JhcGgtYXNzZXRzLXRlcw", "--config"]
        run(*java(self.install()), *storage, "server.properties", cwd=self.folder)

    def _make_certificate(self):
        key = self.folder / "keystore.pem"
        subject = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=IP:{HOST}"]
        run(
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            *subject,
            "-keyout",
            key,
            "-out",
            self.certificate,
        )
        key.write_text(key.read_text() + self.certificate.read_text())

    def command(self):
        return [*java(self.install()), "kafka.Kafka", "server.properties"]

    def ready(self):
        return listens(self.port) and listens(self.secure_port)

    def discard(self):
        self.kill()


SERVER = Kafka
