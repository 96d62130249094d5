/**
 * Interactive Codex runs its tools in a background server that all of a user's conversations share. That
 * server keeps the environment of whoever started it, so `curfew run` can hide nothing from it.
 */
import spawn from 'cross-spawn';
import { text } from 'node:stream/consumers';
import { programNamed, wrappers } from '../machine/processes';

const flag = '--no-daemon';

/** Also `codex.js`, and a package such as `@openai/codex@latest`. */
const isCodex = (word: string) => /^codex(\.js|@.+)?$/.test(programNamed(word));

/** A word that can come before the program itself: a launcher, an option, a number or a variable. */
function comesBefore(word: string): boolean {
  const name = programNamed(word);
  return (
    wrappers.has(name) || /^(node|npm|pnpm|yarn|bun|exec|x|dlx)$/.test(name) || /^(-|\d|\w+=)/.test(word)
  );
}

/** The command line, with `--no-daemon` added if it starts Codex, and what to tell the person. */
export async function withoutDaemon(
  words: string[],
  env: NodeJS.ProcessEnv,
): Promise<{ words: string[]; note?: string }> {
  const program = words.findIndex((word) => !comesBefore(word));
  if (!isCodex(words[program] ?? '')) {
    const line = words.join(' ');
    if (!/(^|[\s;&|(/])codex([\s;]|$)/.test(line) || line.includes(flag)) return { words };
    const note = `curfew: if this starts Codex, give it ${flag}. Otherwise its tools run in a shared server, which may still have your credentials.`;
    return { words, note };
  }
  const [start, rest] = [words.slice(0, program + 1), words.slice(program + 1)];
  const options = rest.includes('--') ? rest.slice(0, rest.indexOf('--')) : rest;
  if (options.includes(flag) || (await predatesDaemon(start, env))) return { words };
  return {
    words: [...start, flag, ...rest],
    note: `curfew: added ${flag}, so that Codex runs its tools itself and not in its shared server.`,
  };
}

/** An older Codex has no server, and refuses the flag. One whose help cannot be read is given the flag. */
async function predatesDaemon([command = '', ...args]: string[], env: NodeJS.ProcessEnv): Promise<boolean> {
  const child = spawn(command, [...args, '--help'], {
    env,
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: 10_000,
  });
  child.on('error', () => undefined);
  const help = await text(child.stdout);
  return help.includes('Usage: codex') && !help.includes(flag);
}
