apiVersion: v2
name: bowline
description: Bowline's generator and watcher, the operator's file and monitoring, for Argo CD's namespace
type: application
# A release replaces this with its own version.
version: 0.0.0
keywords: [argocd, terraform, opentofu, helmfile]
