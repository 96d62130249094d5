import { posix } from 'node:path';
import type { ParsedScript } from 'unbash';
import { toInput } from '../../../core/input';
import type { Finding, LoggedFacts, ParsedCall } from '../../../core/rules/matcher';
import { redact } from '../../../core/rules/redact';
import type { Input } from '../../../protocol/action';
import type { Target } from '../../../protocol/target';
import { noSuchTarget, searchable } from '../../matching';
import {
  checkCommandText,
  NotPlain,
  parseShell,
  printSteps,
  printWords,
  stepsOf,
  type Step,
} from '../../shell-words';
import { type CallStep, stepOf } from '../habits/advice';
import { printWord } from '../habits/globs';
import { type LineCommand, mostSteps, readLine } from '../habits/line';
import { usagesOf } from '../habits/usage';
import { asWrittenPart, stepPart, unreadPart } from './parts';
import type { SshPattern } from './pattern';

export interface SshCall extends ParsedCall {
  /** As submitted. */
  command: string;
  /** One for each part. Empty where the command has an `obstacle`, or is taken `asWritten`. */
  steps: CallStep[];
  /** For a part that stands for one of its step's paths, the step with no other. */
  withOnePath?: (Step | undefined)[];
  /** What keeps the command from being read as plain words. Only the catch-all covers it then. */
  obstacle?: string;
  /** How to do without the obstacle. */
  wayRound?: string;
  /** It has a variable, braces or a glob, so its text does not show its words. */
  hasExpanded?: boolean;
  /** Shell that gives the remote the very words that the rules matched. */
  print(findings: Finding<SshPattern>[]): string;
  /** Its target has no POSIX shell. */
  asWritten?: true;
}

interface SshRequest {
  target: string;
  command: string;
  stdin?: Buffer | Input;
}

/** `targets` are the grant's. */
export function parseSshCall({ target, command, stdin }: SshRequest, targets: Target[]): SshCall {
  const names = targets.filter(({ endpoint }) => endpoint.channel === 'ssh').map(({ name }) => name);
  if (!names.includes(target)) throw noSuchTarget('The grant has no SSH target of that name.', 'SSH', names);
  const input = toInput(stdin);
  const hasStdin = Boolean(input?.size);
  const call = { channel: 'ssh', target, command, input: hasStdin ? input : undefined };
  if (targets.some(({ name, no_posix_shell }) => name === target && no_posix_shell)) {
    checkCommandText(command);
    const facts = factsOf(command, [command.trim().split(/\s+/)]);
    const parts = [asWrittenPart(command, hasStdin)];
    return { ...call, facts, parts, steps: [], print: () => command, asWritten: true };
  }
  const script = () => parseShell(command);
  let older: SshCall | undefined;
  const inVersion1 = () => (older ??= { ...call, ...reading(command, () => plainly(script(), hasStdin)) });
  return { ...call, ...reading(command, () => withHabits(script(), hasStdin)), inVersion1 };
}

type Reading = Pick<SshCall, 'parts' | 'steps' | 'withOnePath' | 'print' | 'hasExpanded'>;

function reading(command: string, read: () => Reading) {
  try {
    const found = read();
    const acting = new Set(found.steps.filter((_, at) => !found.parts[at]?.needsNoRule));
    return {
      ...found,
      facts: factsOf(
        command,
        [...acting].map(({ words }) => withoutSudo(words)),
      ),
    };
  } catch (error) {
    if (!(error instanceof NotPlain)) throw error;
    const { message: obstacle, wayRound } = error;
    const facts = factsOf(command, []);
    return { parts: [unreadPart(command)], steps: [], print: () => command, obstacle, wayRound, facts };
  }
}

function plainly(script: ParsedScript, hasStdin: boolean): Reading {
  const steps = stepsOf(script);
  if (steps.length > mostSteps) throw new NotPlain(`over ${mostSteps} commands`);
  return { steps, parts: steps.map((step) => stepPart(step, hasStdin)), print: () => printSteps(steps) };
}

function withHabits(script: ParsedScript, hasStdin: boolean): Reading {
  const { commands, layout, substitutions, hasExpanded } = readLine(script);
  const usages = usagesOf(commands);
  // Each part costs a pass over the rules.
  const maySplit = usages.reduce((sum, { forms }) => sum + Math.max(1, forms.paths.length), 0) <= mostSteps;
  const each = usages.flatMap((usage) => {
    const step = stepOf(usage);
    return usage.parts(hasStdin, maySplit).map((found) => ({ usage, step, ...found }));
  });
  const print = (findings: Finding<SshPattern>[], pieces = layout): string => {
    const printOne = (word: string) => printWord(word, (nth) => print(findings, substitutions[nth] ?? []));
    const printCommand = (command: LineCommand) => {
      const at = each.findIndex(({ usage }) => usage.command === command);
      const words = each[at]?.usage.wordsFor(findings[at]?.matching ?? []) ?? command.words;
      return printWords({ ...command, words }, printOne);
    };
    return pieces.map((piece) => (typeof piece === 'string' ? piece : printCommand(piece))).join('');
  };
  return {
    hasExpanded,
    steps: each.map(({ step }) => step),
    parts: each.map(({ part }) => part),
    withOnePath: each.map(({ alone }) => alone),
    print,
  };
}

/** `acting` has the words of each command that is more than a filter. */
function factsOf(command: string, acting: string[][]): LoggedFacts {
  const operations = acting.map(operationOf);
  const named = new Set(operations.flat());
  const values = acting
    .flatMap((words) => words.slice(1))
    .map((word) => word.replace(/^--[\w-]+=/, ''))
    .filter((word) => !word.startsWith('-') && !named.has(word));
  const redacted = redact(command);
  return {
    operation: [...new Set(operations.map((words) => words.join(' ')))].slice(0, 5).join('; ') || 'shell',
    submitted: command,
    identifiers: searchable(values).filter((value) => redacted === command || redacted.includes(value)),
  };
}

export function withoutSudo(words: string[]): string[] {
  const rest = words.slice(words[1] === '-n' ? 2 : 1);
  return words[0] === 'sudo' && /^[^-]/.test(rest[0] ?? '') ? rest : words;
}

const setOf = (text: string) => new Set(text.split(/\s+/));

const programsWithVerbs = setOf(
  `apt apt-get crictl dnf docker git helm ip kubectl nerdctl nomad npm oc pm2 podman service supervisorctl systemctl
   terraform yum`,
);

/** A closed list, so that no argument is ever taken for a verb. */
const verbs = setOf(
  `annotate apply attach build cat checkout clone commit compose config cordon cp create daemon-reload delete
   describe destroy diff disable drain edit enable events exec fetch get history images info inspect install
   is-active is-enabled is-failed kill label list list-timers list-units log logs mask patch plan port-forward
   poweroff prune ps pull push reboot reload remove replace reset reset-failed restart rm rmi rollback rollout run
   scale set show start stats status stop taint top uncordon uninstall unmask update upgrade version`,
);

function operationOf([path = '', ...rest]: string[]): string[] {
  const program = posix.basename(path);
  if (!/^[a-z][a-z\d_.+-]{0,31}$/.test(program) || redact(program) !== program) return ['program'];
  // What follows a short option may be its value, as in `kubectl -n checkout`.
  const bare = rest.filter((_, index) => !/^(-\w|--namespace|--context)$/.test(rest[index - 1] ?? ''));
  const verb = programsWithVerbs.has(program) ? bare.find((word) => verbs.has(word)) : undefined;
  return verb ? [program, verb] : [program];
}
