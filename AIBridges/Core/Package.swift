// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "BridgeCore",
    platforms: [.iOS("26.0"), .macOS("26.0")],
    products: [.library(name: "BridgeCore", targets: ["BridgeCore"])],
    dependencies: [.package(path: "../../frameworks/AIPromptCore")],
    targets: [.target(name: "BridgeCore", dependencies: ["AIPromptCore"])]
)
