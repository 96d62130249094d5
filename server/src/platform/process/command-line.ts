// What a process's executable and arguments say that it is. Pure.
import { isCodexServer, packageRunner, programNamed, shell, wrappers } from '../../machine/processes';
import type { ProcessEntry } from './table';

type CommandLine = Pick<ProcessEntry, 'executable' | 'args'>;

const interpreter = /^(node|nodejs|bun|deno|python|pypy|ruby|perl|php)[\d.-]*$/i;
const manyInOne = new Set(['busybox', 'toybox', 'coreutils']);
const inits = new Set([
  'init',
  'systemd',
  'launchd',
  'tini',
  'tini-static',
  'docker-init',
  'dumb-init',
  'catatonit',
  // Windows adopts no orphans, but each of these starts many programs that have nothing to do with each other.
  'explorer',
  'services',
  'svchost',
  'wmiprvse',
]);

const shellValueOption = /^([-+][a-zA-Z]*[oO]|--rcfile|--init-file)$/;
const shellCommandOption = /^(-[a-zA-Z]*c[a-zA-Z]*|--command(=.*)?)$/s;
const nodeValueOption =
  /^(-[rC]|--(require|import|(experimental-)?loader|conditions|env-file(-if-exists)?|input-type|disable-warning|inspect-port|dns-result-order|unhandled-rejections|watch-path|redirect-warnings|openssl-config|icu-data-dir|diagnostic-dir|(cpu|heap)-prof-(dir|name)))$/;
const nodeInlineOption = /^(-e|-p|-pe|--eval|--print)(=|$)/;
const pythonValueOption = /^-[WX]$/;
const pythonInlineOption = /^-[a-zA-Z]*[cm]/;

function programName({ executable, args }: CommandLine): string {
  const file = programNamed((executable ?? '').replace(/ \(deleted\)$/, ''));
  // A login shell's name starts with a dash.
  return file && !manyInOne.has(file) ? file : programNamed(args[0] ?? '').replace(/^-/, '');
}

export function isInterpreter(command: CommandLine): boolean {
  const name = programName(command);
  return shell.test(name) || interpreter.test(name);
}

/**
 * The script and its arguments, supposing that the program is an interpreter. Empty when the code is inline.
 * An unknown program is read as Node, since Electron runs as Node under each editor's own name.
 */
export function operands(command: CommandLine): string[] {
  const name = programName(command);
  const [takesValue, inline] = shell.test(name)
    ? [shellValueOption, shellCommandOption]
    : /^py/i.test(name)
      ? [pythonValueOption, pythonInlineOption]
      : [nodeValueOption, nodeInlineOption];
  const { options, rest } = splitOptions(command.args, takesValue);
  return options.some((option) => inline.test(option)) ? [] : rest;
}

/** A process that only passes a command on, and so is never the one on whose behalf it runs. */
export function isLauncher(entry: ProcessEntry): boolean {
  const name = programName(entry);
  const [script = '', verb = ''] = operands(entry);
  if (name === 'cmd') return /^\/c/i.test(entry.args.find((arg) => /^\/[ck]/i.test(arg)) ?? '');
  if (name === 'powershell' || name === 'pwsh') return runsOnePowerShellCommand(entry.args);
  if (shell.test(name)) {
    const { options } = splitOptions(entry.args, shellValueOption);
    const inline = options.some((option) => shellCommandOption.test(option));
    return entry.forked || inline || programNamed(script) === 'curfew' || wrappers.has(programNamed(script));
  }
  if (!interpreter.test(name)) return wrappers.has(name) || packageRunner.test(`${name} ${script}`);
  // npm replaces its arguments with a title, such as `npm exec curfew`.
  const scriptName = programNamed(script).replace(/(-cli)?\.[cm]?js$/, '');
  return packageRunner.test(entry.args.join(' ')) || packageRunner.test(`${scriptName} ${verb}`);
}

/** An editor's terminal is started with a command too, and with `-NoExit`. A script of one's own is a run. */
function runsOnePowerShellCommand(args: string[]): boolean {
  const at = args.findIndex((arg) => /^[-/](c|command|e|ec|enc|encodedcommand|f|file)$/i.test(arg));
  if (at < 0 || args.slice(0, at).some((arg) => /^[-/]noe/i.test(arg))) return false;
  const operand = args[at + 1] ?? '-';
  return /^.f/i.test(args[at] ?? '') ? /^(curfew|npx)\.ps1$/i.test(programNamed(operand)) : operand !== '-';
}

/** Adopts orphans, so being its child says nothing of who started a process. */
export function isInit(entry: ProcessEntry): boolean {
  return entry.pid === 1 || inits.has(programName(entry));
}

/** A server's host says so. The desktop's is the one Node service of Electron that is ready for a debugger. */
export function isEditorHost({ args }: CommandLine): boolean {
  // Electron rewrites its arguments as one string.
  const words = args.flatMap((arg) => arg.split(' '));
  return (
    words.includes('--type=extensionHost') ||
    (words.includes('--utility-sub-type=node.mojom.NodeService') &&
      words.some((word) => word.startsWith('--inspect')))
  );
}

/** A server that runs the tools of many conversations, and outlives them. */
export function isSharedHost(command: CommandLine): boolean {
  return isCodexServer(programName(command), command.args.slice(1));
}

function splitOptions(args: string[], takesValue: RegExp): { options: string[]; rest: string[] } {
  const options: string[] = [];
  const rest = args.slice(1);
  for (let option = rest[0]; option !== undefined && /^[-+]./.test(option); option = rest[0]) {
    rest.splice(0, takesValue.test(option) ? 2 : 1);
    if (option === '--') break;
    options.push(option);
  }
  return { options, rest };
}
