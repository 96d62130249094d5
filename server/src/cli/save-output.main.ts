/** Saves a call's output for `-o`. A bundle of its own, so that other calls do not load it. */
import type { CallResult, StreamName } from '../protocol/call';
import { invalid, messageOf } from '../protocol/errors';
import { limits } from '../protocol/limits';
import { hasContent, OutputFile } from './output-file';

export { checkWritable } from './output-file';

export type Write = (bytes: Buffer, name: StreamName) => unknown;
export type Receive = (write: Write) => Promise<CallResult>;

/** Also says whether it was saved. What is to be shown besides goes to `print`, or with none into the result. */
export async function saveCall(
  first: CallResult,
  receive: Receive,
  name: string,
  print?: Write,
): Promise<[CallResult, boolean]> {
  const file = new OutputFile(name);
  const writing = (step: () => void) => {
    try {
      step();
    } catch (error) {
      const again = first.streaming
        ? ''
        : ` \`curfew wait ${first.call} -o FILE\` saves its output without repeating it.`;
      throw invalid(`Cannot write ${name}: ${messageOf(error)}`, `The call was made.${again}`);
    }
  };
  const maySave = first.streaming ?? isWorthSaving(first, name);
  const mayBeError = (first.status ?? 400) >= 400;
  const unprinted = { main: [] as Buffer[], stderr: [] as Buffer[], bytes: 0 };
  try {
    const result = await receive((bytes, stream) => {
      if (stream === 'stderr' && print) return print(bytes, stream);
      if (stream !== 'stderr' && maySave) writing(() => file.write(bytes));
      if (
        (stream === 'stderr' || mayBeError) &&
        (unprinted.bytes += bytes.length) <= limits.outputBytesPerCall
      )
        unprinted[stream === 'stderr' ? stream : 'main'].push(bytes);
      return undefined;
    });
    const saved = isWorthSaving(result, name);
    if (saved) writing(() => file.save());

    // Of what was meant for a file, only an error's own words are worth showing.
    const main = result.streams?.body ? 'body' : 'stdout';
    const words = !saved && result.outcome === 'remote_error' ? Buffer.concat(unprinted.main) : undefined;
    if (print) {
      if (words) await print(words, main);
      return [result, saved];
    }
    const text = result.streams?.[main]?.binary ? undefined : words?.toString();
    const stderr = result.streams?.stderr && Buffer.concat(unprinted.stderr).toString();
    return [{ ...result, [main]: text, stderr }, saved];
  } finally {
    file.close();
  }
}

/** A whole, successful output is. An error's output is saved only if it replaces nothing. */
function isWorthSaving({ outcome, status = 200, truncated, streams }: CallResult, file: string): boolean {
  const main = streams?.body ?? streams?.stdout;
  if (!main || main.corrupted || truncated) return false;
  return outcome === 'ok' ? status < 300 : outcome === 'remote_error' && !hasContent(file);
}
