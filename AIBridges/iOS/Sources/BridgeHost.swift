import AIPromptCore
import BridgeCore
import BridgeServer
import Foundation
import Observation

/// Keeps the server in step with the app's state.
@MainActor
@Observable
final class BridgeHost {
    struct Line: Identifiable {
        let id = UUID()
        let text: String
    }

    private static let linesKept = 200

    /// Other apps can reach loopback, so the token is needed there too.
    let token = Access.newToken()
    var isShared = false { didSet { restart() } }
    var isWanted = false { didSet { restart() } }
    private(set) var baseURL: String?
    private(set) var problem: String?
    private(set) var log: [Line] = []

    private var server: VaporServer?
    private var lastChange: Task<Void, Never>?

    /// Each change waits for the one before it, which may still hold the port.
    private func restart() {
        lastChange = Task { [lastChange] in
            await lastChange?.value
            try? await server?.stop()
            (server, baseURL) = (nil, nil)
            if isWanted { await start() }
        }
    }

    private func start() async {
        var address = ListenAddress()
        if isShared {
            guard let wifi = wifiAddress() else {
                problem = "Join a Wi-Fi network, then turn sharing off and on."
                return
            }
            address.hostname = wifi
        }
        let bridge = Bridge(access: Access(listeningOn: address.hostname, token: token)) {
            [weak self] text in
            Task { @MainActor [weak self] in self?.record(text) }
        }
        do {
            server = try await VaporServer(bridge, on: address)
            baseURL = address.baseURL
            problem = DeviceModel.unavailability.map {
                PromptError.unavailable($0).localizedDescription
            }
        } catch {
            problem = "The server cannot start: \(error)"
        }
    }

    private func record(_ text: String) {
        log = [Line(text: text)] + log.prefix(Self.linesKept - 1)
    }
}
