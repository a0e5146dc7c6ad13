apiVersion: v2
name: halfpixel
description: A gRPC service that resizes images and tensors into exactly what a model expects
type: application
version: 0.1.0
appVersion: 0.1.0
# For the sleep action of the pre-stop hook.
kubeVersion: ">=1.30.0-0"
