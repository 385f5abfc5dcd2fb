// Prints the CPU milliseconds of loading the prompt, then of each request for a line of input.
// With an argument, it times the guide's guess in place of the request.
import AIPromptCore
import Foundation

@main
enum Stopwatch {
    static func main() throws {
        let isGuess = CommandLine.arguments.count > 1
        time { _ = TicketTriage.definition }
        while let text = readLine() {
            try time {
                if isGuess {
                    let guess = try TicketTriage.guess(.init(text: text))
                    precondition(guess != nil)
                } else {
                    let request = try TicketTriage.request(.init(text: text))
                    precondition(request.messages.count == 18)
                }
            }
        }
    }

    static func time(_ work: () throws -> Void) rethrows {
        let start = clock()
        try work()
        print(Double(clock() - start) * 1000 / Double(CLOCKS_PER_SEC))
    }
}
