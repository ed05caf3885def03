"""Real servers on loopback. A missing program fails the test, unless ./test has left it out."""

from .etcd import Etcd
from .kubernetes import Kubernetes
from .mysql import Mysql
from .postgres import Postgres
from .redis import Redis
from .zookeeper import ZooKeeper

NETWORK_BACKENDS = {"etcd": Etcd, "postgresql": Postgres, "zookeeper": ZooKeeper, "mysql": Mysql,
                    "redis": Redis, "kubernetes": Kubernetes}
