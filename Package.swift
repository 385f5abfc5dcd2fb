// swift-tools-version: 6.0
import PackageDescription

// Lets an app add AIPromptCore by this repository's URL, where a package has to be at the root.
let package = Package(
    name: "AIPromptCore",
    platforms: [.iOS("26.0"), .macOS("26.0"), .visionOS("26.0")],
    products: [.library(name: "AIPromptCore", targets: ["AIPromptCore"])],
    targets: [
        .target(name: "AIPromptCore", path: "frameworks/AIPromptCore/Sources/AIPromptCore"),
        .target(name: "Examples", dependencies: ["AIPromptCore"], path: "example/swift"),
    ]
)
