// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "BridgeServer",
    platforms: [.iOS("26.0"), .macOS("26.0")],
    products: [.library(name: "BridgeServer", targets: ["BridgeServer"])],
    dependencies: [
        .package(path: "../Core"),
        .package(url: "https://github.com/vapor/vapor.git", from: "4.122.0"),
    ],
    targets: [
        .target(
            name: "BridgeServer",
            dependencies: [
                .product(name: "BridgeCore", package: "Core"),
                .product(name: "Vapor", package: "vapor"),
            ])
    ]
)
