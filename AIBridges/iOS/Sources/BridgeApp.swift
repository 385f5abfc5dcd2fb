import SwiftUI

@main
struct BridgeApp: App {
    var body: some Scene {
        WindowGroup { BridgeView() }
    }
}

struct BridgeView: View {
    @State private var host = BridgeHost()
    @Environment(\.scenePhase) private var scenePhase

    var body: some View {
        NavigationStack {
            List {
                Section {
                    Toggle("Share on the local network", isOn: $host.isShared)
                    LabeledContent("Address", value: host.baseURL ?? "Not listening")
                    LabeledContent("Token") { Text(host.token).monospaced() }
                    if let problem = host.problem { Text(problem).foregroundStyle(.red) }
                } footer: {
                    Text("Keep this app in front: iOS suspends it in the background.")
                }
                .textSelection(.enabled)

                Section("Log") {
                    ForEach(host.log) { line in Text(line.text).font(.caption.monospaced()) }
                }
            }
            .navigationTitle("Bridge")
        }
        .onChange(of: scenePhase == .background, initial: true) { _, isHidden in
            host.isWanted = !isHidden
            UIApplication.shared.isIdleTimerDisabled = !isHidden
        }
    }
}
