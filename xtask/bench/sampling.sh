#!/bin/sh
# Runs in a mount namespace of its own, and gives it a stand-in GPU node. Then it becomes the crowd.
set -e
mkdir -p dev
mount --rbind /dev dev
mount -t tmpfs none /dev
touch /dev/null
mount --bind dev/null /dev/null
mkdir /dev/dri
touch /dev/dri/renderD128
exec ./crowd
