import BridgeCore
import BridgeServer
import Foundation

@Sendable func say(_ line: String) {
    FileHandle.standardError.write(Data("\(line)\n".utf8))
}

do {
    let address = try ListenAddress(arguments: Array(CommandLine.arguments.dropFirst()))
    let given = ProcessInfo.processInfo.environment[Access.tokenVariable]
    let access = Access(listeningOn: address.hostname, token: given)
    let server = try await VaporServer(Bridge(access: access, log: say), on: address)
    say("Serving \(Bridge.modelID) at \(address.baseURL)")
    if let token = access.token, token != given {
        say("Set PROMPT_BETTER_STUDENT_API_KEY=\(token)")
    }
    try await server.runForever()
} catch {
    say("Error: \(error)")
    exit(error is ListenAddress.UsageError ? 2 : 1)
}
