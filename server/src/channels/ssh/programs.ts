import { execFile, spawn } from 'node:child_process';
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Surroundings } from '../../protocol/credential';

const toolWaitMs = 20_000;
const errorOutputWaitMs = 1000;
const keptErrorCharacters = 500;

interface ToolResult {
  /** The exit code, or a word such as `ENOENT`. */
  code: number | string;
  stdout: string;
  stderr: string;
}

/** Runs one of OpenSSH's programs as the approver would. */
export function runTool(program: string, words: string[], surroundings: Surroundings): Promise<ToolResult> {
  return new Promise((resolve) => {
    execFile(
      program,
      words,
      { env: environment(surroundings), timeout: toolWaitMs, windowsHide: true },
      (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? 'killed') : 0, stdout, stderr: stderr.trim() }),
    );
  });
}

/** The command lasts as long as the stream. */
export function startProxyCommand(command: string, surroundings: Surroundings) {
  const line = process.platform === 'win32' ? command : `exec ${command}`;
  const child = spawn(line, { shell: true, env: environment(surroundings), windowsHide: true });
  const stream = Duplex.from({ readable: child.stdout, writable: child.stdin });
  let printed = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    printed = (printed + text).slice(-keptErrorCharacters);
  });
  child.on('error', (error) => stream.destroy(error));
  stream.once('close', () => child.kill());
  const drained = new Promise((resolve) => child.stderr.once('close', resolve));
  return {
    stream,
    /** Its error message can arrive after the broken pipe, and a child of its own can hold stderr open. */
    async errorOutput() {
      await Promise.race([drained, sleep(errorOutputWaitMs, undefined, { ref: false })]);
      return printed.trim();
    },
  };
}

function environment({ home, path, ssh_auth_sock }: Surroundings): NodeJS.ProcessEnv {
  return { HOME: home, PATH: path, SSH_AUTH_SOCK: ssh_auth_sock, ProgramData: process.env.ProgramData };
}
