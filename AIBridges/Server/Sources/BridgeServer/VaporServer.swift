import BridgeCore
import Vapor

/// Carries HTTP to and from a `Bridge`, which makes every decision.
public struct VaporServer: Sendable {
    private let app: Application

    /// Starts to listen.
    public init(_ bridge: Bridge, on address: ListenAddress) async throws {
        app = try await Application.make(Environment(name: "production", arguments: ["bridge"]))
        app.logger.logLevel = .error
        app.responder.use { _ in BridgeResponder(bridge: bridge) }
        do {
            try await app.asyncBoot()
            try await app.server.start(address: .hostname(address.hostname, port: address.port))
        } catch {
            try await app.asyncShutdown()
            throw error
        }
    }

    public func runForever() async throws {
        try await app.server.onShutdown.get()
    }

    public func stop() async throws {
        await app.server.shutdown()
        try await app.asyncShutdown()
    }
}

private struct BridgeResponder: AsyncResponder {
    let bridge: Bridge

    func respond(to request: Request) async throws -> Response {
        let head = BridgeRequest(
            method: request.method.rawValue, path: request.url.path,
            headers: request.headers.map { ($0, $1) })
        let answer = await bridge.handle(head) {
            let body = try await request.body.collect(max: Bridge.maximumBodyBytes).get()
            return body.map { Array($0.readableBytesView) } ?? []
        }
        return Response(
            status: .init(statusCode: answer.status), headers: .init(answer.headers),
            body: body(answer.body))
    }

    private func body(_ body: BridgeResponse.Body) -> Response.Body {
        switch body {
        case .whole(let text): .init(string: text)
        case .events(let events):
            .init(managedAsyncStream: { writer in
                for await event in events {
                    try await writer.writeBuffer(ByteBuffer(string: event))
                }
            })
        }
    }
}
