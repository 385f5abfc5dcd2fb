import Foundation

/// The IPv4 address of the Wi-Fi interface. Listening only there keeps the bridge off mobile data.
func wifiAddress() -> String? {
    var list: UnsafeMutablePointer<ifaddrs>?
    guard getifaddrs(&list) == 0, let first = list else { return nil }
    defer { freeifaddrs(list) }
    for interface in sequence(first: first, next: { $0.pointee.ifa_next }).map(\.pointee) {
        guard String(cString: interface.ifa_name) == "en0", let address = interface.ifa_addr,
            address.pointee.sa_family == sa_family_t(AF_INET)
        else { continue }
        let number = address.withMemoryRebound(to: sockaddr_in.self, capacity: 1) {
            $0.pointee.sin_addr
        }
        return withUnsafeBytes(of: number) { $0.map { String($0) }.joined(separator: ".") }
    }
    return nil
}
