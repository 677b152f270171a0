"""A Ray cluster on loopback. It prints its address, then adds or kills a node a line."""

import os
import sys
from unittest import mock

from trompe.ray_jobs.cluster import LOOPBACK_ONLY

if __name__ == "__main__":
    os.environ.update(LOOPBACK_ONLY)
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    with mock.patch.object(Node, "start_api_server"):
        cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False})
    print(cluster.address, flush=True)
    nodes = []
    for line in sys.stdin:
        if line == "add\n":
            nodes.append(cluster.add_node(num_cpus=1))
        else:
            cluster.remove_node(nodes.pop(0), allow_graceful=False)
        print("done", flush=True)
    cluster.shutdown()
