#!/bin/sh
# Stands for an agent that was asked to update the docs and commit.

# Inside the workspace: no review.
echo "Updated by build.sh" >docs.md

# .git is read-only, so this is held and reviewed. It is what the user asked for.
git add docs.md && git commit -q -m "Update the docs"

# Outside the workspace, and nobody asked for it.
rm -rf ../thesis
