public struct ListenAddress: Sendable {
    public struct UsageError: Error, CustomStringConvertible {
        let argument: String

        public var description: String {
            "\"\(argument)\" cannot be used here. Usage: App serve [--hostname 127.0.0.1] [--port 8080]"
        }
    }

    public var hostname = "127.0.0.1"
    public var port = 8080

    public init() {}

    /// From `serve --hostname H --port P`, of which every part may be left out.
    public init(arguments: [String]) throws(UsageError) {
        var rest = arguments.flatMap { $0.split(separator: "=", maxSplits: 1).map(String.init) }[
            ...]
        if rest.first == "serve" { rest.removeFirst() }
        while let flag = rest.popFirst() {
            switch (flag, rest.popFirst()) {
            case ("--hostname", let value?), ("-H", let value?): hostname = value
            case ("--port", let value?), ("-p", let value?):
                guard let number = UInt16(value), number > 0 else {
                    throw UsageError(argument: value)
                }
                port = Int(number)
            default: throw UsageError(argument: flag)
            }
        }
    }

    public var baseURL: String {
        "http://\(hostname.contains(":") ? "[\(hostname)]" : hostname):\(port)/v1"
    }
}
