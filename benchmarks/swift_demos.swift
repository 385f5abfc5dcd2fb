// Prints the CPU milliseconds of loading the prompt, then of each request for a line of input.
import AIPromptCore
import Foundation

@main
enum Stopwatch {
    static func main() throws {
        time { _ = TicketTriage.definition }
        while let text = readLine() {
            try time {
                let request = try TicketTriage.request(.init(text: text))
                precondition(request.messages.count == 18)
            }
        }
    }

    static func time(_ work: () throws -> Void) rethrows {
        let start = clock()
        try work()
        print(Double(clock() - start) * 1000 / Double(CLOCKS_PER_SEC))
    }
}
