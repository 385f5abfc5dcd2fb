# `xcodegen` turns this into Bridge.xcodeproj.
name: Bridge
options:
  bundleIdPrefix: org.example.promptbetter
  deploymentTarget:
    iOS: "26.0"
packages:
  AIPromptCore:
    path: ../../frameworks/AIPromptCore
  Core:
    path: ../Core
  Server:
    path: ../Server
targets:
  Bridge:
    type: application
    platform: iOS
    sources: [Sources]
    dependencies:
      - {package: AIPromptCore, product: AIPromptCore, embed: true}
      - {package: Core, product: BridgeCore}
      - {package: Server, product: BridgeServer}
    settings:
      base:
        SWIFT_VERSION: "6.0"
        MARKETING_VERSION: "1.0"
        CURRENT_PROJECT_VERSION: "1"
        GENERATE_INFOPLIST_FILE: "YES"
        INFOPLIST_KEY_UILaunchScreen_Generation: "YES"
        INFOPLIST_KEY_NSLocalNetworkUsageDescription: Your computer sends prompts to this device's model.
