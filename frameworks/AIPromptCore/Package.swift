// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "AIPromptCore",
    platforms: [.iOS("26.0"), .macOS("26.0"), .visionOS("26.0")],
    products: [.library(name: "AIPromptCore", type: .dynamic, targets: ["AIPromptCore"])],
    targets: [.target(name: "AIPromptCore")]
)
