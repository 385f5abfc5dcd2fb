import Foundation

/// Who may use the bridge. Beyond loopback there is always a token.
public struct Access: Sendable {
    public static let tokenVariable = "PROMPT_BETTER_BRIDGE_TOKEN"
    // Without characters that look alike, since people copy the token from a phone's screen.
    private static let alphabet = Array("abcdefghjkmnpqrstuvwxyz23456789")
    private static let tokenLength = 20

    public let token: String?

    /// Makes up a token if the address needs one and none is given.
    public init(listeningOn hostname: String, token: String? = nil) {
        let given = token.flatMap { $0.isEmpty ? nil : $0 }
        self.token = given ?? (Self.isLoopback(hostname) ? nil : Self.newToken())
    }

    public static func newToken() -> String {
        String((0..<tokenLength).compactMap { _ in alphabet.randomElement() })
    }

    func check(_ request: BridgeRequest) throws {
        if let token {
            guard Self.matches(request.header("authorization") ?? "", "Bearer \(token)") else {
                throw APIError(401, "invalid_api_key", "Send the bridge's token as the API key.")
            }
            return
        }
        // A web page can reach loopback too: directly, or under a name that it points there.
        let host = request.header("host").map { URLComponents(string: "//\($0)")?.host ?? "" }
        guard request.header("origin") == nil, host.map(Self.isLoopback) ?? true else {
            let fix = "To allow others, start it with \(Self.tokenVariable)."
            throw APIError(
                403, "forbidden", "The bridge answers only programs that call localhost. \(fix)")
        }
    }

    private static func isLoopback(_ hostname: String) -> Bool {
        ["localhost", "::1", "[::1]"].contains(hostname.lowercased())
            || hostname.wholeMatch(of: #/127(\.[0-9]{1,3}){3}/#) != nil
    }

    /// Takes the same time wherever the first difference is.
    private static func matches(_ given: String, _ expected: String) -> Bool {
        given.utf8.count == expected.utf8.count
            && zip(given.utf8, expected.utf8).reduce(0) { $0 | ($1.0 ^ $1.1) } == 0
    }
}
