// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "MacBridge",
    platforms: [.macOS("26.0")],
    products: [.executable(name: "App", targets: ["App"])],
    dependencies: [.package(path: "../Core"), .package(path: "../Server")],
    targets: [
        .executableTarget(
            name: "App",
            dependencies: [
                .product(name: "BridgeCore", package: "Core"),
                .product(name: "BridgeServer", package: "Server"),
            ])
    ]
)
