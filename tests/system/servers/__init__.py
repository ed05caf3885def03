"""Real servers on loopback. A missing program fails the test, unless ./test has left it out."""

from .conda import left_out
from .etcd import Etcd
from .kubernetes import Kubernetes
from .mysql import Mysql
from .postgres import Postgres
from .redis import Redis
from .zookeeper import ZooKeeper

NETWORK_BACKENDS = {"etcd": Etcd, "postgresql": Postgres, "zookeeper": ZooKeeper, "mysql": Mysql,
                    "redis": Redis, "kubernetes": Kubernetes}
# A test that loops over the back ends takes these, so that a missing one does not skip the rest.
INSTALLED_BACKENDS = [name for name in NETWORK_BACKENDS
                      if name != "kubernetes" or not left_out("kubernetes-1.34")]
