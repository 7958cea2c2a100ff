"""`make kube`: the manual's commands on a real Kubernetes node, while players check every move.

node/     scripts that make the node and the images, and stand in for `docker`, `kind` and `kubectl`
operator  runs the manual's commands
players   runs on the node, and plays the project's game through the edge
scenario  what happens, in order
"""
