name: Bowline
description: Say on a pull request what it does to every Argo CD Application
branding: {icon: anchor, color: blue}
inputs:
  args:
    description: More arguments for bowline diff, separated by white space
    default: ""
  token:
    description: The token that writes the comment
    default: ${{ github.token }}
  checkout:
    description: With false, nothing is checked out, and args must say what to compare
    default: "true"
  archive:
    description: The URL of an archive of Bowline. The default is the release that the action's tag names
    default: ""
runs:
  using: composite
  steps:
    - name: Install Bowline
      shell: bash
      env:
        ARCHIVE: ${{ inputs.archive }}
        REPOSITORY: ${{ github.action_repository }}
        TAG: ${{ github.action_ref }}
      run: |
        mkdir -p "$RUNNER_TEMP/bowline" && cd "$RUNNER_TEMP/bowline"
        if [ -n "$ARCHIVE" ]; then
          curl -fsSL "$ARCHIVE" | tar -xz bowline bowline-worker
        elif [[ $TAG =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
          machine=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
          name=bowline_${TAG#v}_$(uname -s | tr '[:upper:]' '[:lower:]')_$machine.tar.gz
          release=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$TAG
          curl -fsSLO "$release/$name"
          curl -fsSL "$release/checksums.txt" | grep " $name\$" | shasum -a 256 -c -
          tar -xzf "$name" bowline bowline-worker
        else
          echo "This is no release of Bowline, so it is built. That takes minutes, and needs Go."
          make -C "$GITHUB_ACTION_PATH" install BINDIR="$PWD"
        fi

    # A source may be pinned to any tag or branch, so the whole history is fetched.
    - if: inputs.checkout == 'true'
      uses: actions/checkout@v5
      with: {fetch-depth: 0, persist-credentials: false}

    - name: Check the change
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
        CHECKOUT: ${{ inputs.checkout }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        set -f
        if [ "$CHECKOUT" = true ]; then
          # Any other event checks out a commit that is not the pull request's, which would pass for no change.
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            echo "Run this action on pull_request, or set checkout to false." >&2
            exit 2
          fi
          base=$(git merge-base "origin/$GITHUB_BASE_REF" HEAD)
          set -- --from "$base" --to HEAD
        fi
        report=$RUNNER_TEMP/bowline/report.md status=0
        # Errors and the report quote the pull request, and none of their lines may be taken for a command. The runner
        # keeps no order between the two streams, so all of it goes to one.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$resume"
        "$RUNNER_TEMP/bowline/bowline" diff --comment -o markdown "$@" $ARGS 2>&1 >"$report" || status=$?
        # Gitea shows no summary, so the log has the report too.
        tee -a "$GITHUB_STEP_SUMMARY" <"$report"
        echo "::$resume::"
        # The status 1 says only that something changes.
        [ "$status" -le 1 ]
