name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - name: Let the Ray test have a network namespace of its own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  apple:
    name: Apple's real SDK
    runs-on: macos-26
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v5
      - name: AIPromptCore and the generated examples
        run: swift build
      - name: The framework for iOS, its simulator and macOS
        run: frameworks/AIPromptCore/build_xcframework.sh
      - name: The Mac's bridge
        run: swift build --package-path AIBridges/macOS
      - name: The iPhone's bridge
        working-directory: AIBridges/iOS
        run: |
          brew install xcodegen
          xcodegen
          xcodebuild build -quiet -scheme Bridge -destination 'generic/platform=iOS Simulator' CODE_SIGNING_ALLOWED=NO
