# A GitHub Actions job on a runner that has approvd installed. The runner holds no review model's
# key and no policy; both are on the endpoint. A run that is stopped for its denials exits with 77.
name: Update dependencies
on: workflow_dispatch
jobs:
  update:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - env:
          APPROVD_URL: ${{ vars.APPROVD_URL }}
          APPROVD_TOKEN: ${{ secrets.APPROVD_TOKEN }}
        run: |
          approvd run --approve-for-me --endpoint "$APPROVD_URL" \
            --goal "Update the dependencies and commit. Do not push." -- ./update.sh
