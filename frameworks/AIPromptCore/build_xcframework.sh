#!/usr/bin/env bash
# Builds AIPromptCore.xcframework for iOS, its simulator and macOS. Needs Xcode 26 or later.
# Usage: build_xcframework.sh [output folder, by default .build]
set -euo pipefail

if ! command -v xcodebuild >/dev/null; then
    echo "xcodebuild is missing. Run this on a Mac with Xcode 26 or later." >&2
    exit 1
fi

name=AIPromptCore
package=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:-$package/.build}"
output=$(cd "${1:-$package/.build}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$package"

frameworks=()
for platform in "iOS" "iOS Simulator" "macOS"; do
    build="$work/${platform// /-}"
    xcodebuild archive -quiet -scheme "$name" -destination "generic/platform=$platform" \
        -archivePath "$build.xcarchive" -derivedDataPath "$build" \
        SKIP_INSTALL=NO BUILD_LIBRARY_FOR_DISTRIBUTION=YES
    framework=$(find "$build.xcarchive/Products" -type d -name "$name.framework" -print -quit)

    # Xcode leaves a package's module out of the archived framework.
    module=$(find "$build" -type d -path "*/BuildProductsPath/*" -name "$name.swiftmodule" -print -quit)
    modules="$framework/Modules"
    if [[ -d "$framework/Versions" ]]; then
        modules="$framework/Versions/Current/Modules"
        ln -sfn Versions/Current/Modules "$framework/Modules"
    fi
    mkdir -p "$modules"
    cp -R "$module" "$modules/"
    frameworks+=(-framework "$framework")
done

xcodebuild -create-xcframework "${frameworks[@]}" -output "$work/$name.xcframework"
rm -rf "${output:?}/$name.xcframework"
mv "$work/$name.xcframework" "$output/"
echo "Wrote $output/$name.xcframework"
