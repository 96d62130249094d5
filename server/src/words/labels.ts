/** Short descriptions of targets, closures, processes and rules, which every client shares. */
import type { Closure } from '../protocol/closure';
import type { RuleView, RuleViews, Verdict } from '../protocol/rule';
import type { ProcessInfo } from '../protocol/run';
import type { Target, TargetView } from '../protocol/target';
import { joined } from './text';

/** What is shown beside a target's address. */
export function targetNotes({
  environment,
  account,
  no_posix_shell,
}: Pick<Target, 'environment' | 'account' | 'no_posix_shell'>): string[] {
  return [environment, ...(account ? [account] : []), ...(no_posix_shell ? ['no POSIX shell'] : [])];
}

/** A sentence on how a closure's probes reached the broker. Undefined if there were none. */
export function proofPath({ proofs, agent_transport }: Closure): string | undefined {
  const sent = proofs.filter(({ call, transport }) => call ?? transport);
  if (sent.length === 0) return undefined;
  if (sent.every(({ transport }) => transport === 'ws')) return 'Tried over WebSocket, which the agent used.';
  return agent_transport === 'ws'
    ? 'Tried on the local socket, because the WebSocket listener that the agent used was off.'
    : 'Tried on the local socket.';
}

/**
 * A short name for lists and notifications, such as `@anthropic-ai/claude-code (node, pid 4121)`.
 * The agent chose its own file names, so show the result as text.
 */
export function processLabel(info: ProcessInfo): string {
  if (!info.attested || info.pid === undefined) return 'unattested process';
  const program = fileName(info.executable);
  const [name = 'process', ...rest] = [whatItRuns(info), program].filter((part) => part !== undefined);
  return `${name} (${[...rest, `pid ${info.pid}`].join(', ')})`;
}

function whatItRuns(info: ProcessInfo): string | undefined {
  if (info.editor_host) return 'VS Code extension host';
  if (info.shared_host) return 'Codex background server';
  return info.npm_package?.replace(/(?!^)@[^@]*$/, '') ?? fileName(info.script);
}

function fileName(path: string | undefined): string | undefined {
  return path?.split(/[\\/]/).at(-1);
}

/** A target in an editor's list, after its name. */
export function targetLine({ environment, no_posix_shell, address }: TargetView): string {
  return joined(...targetNotes({ environment, no_posix_shell }), address);
}

/** What calls under a rule get, apart from its exceptions. */
export function verdictWord({ asks, refused }: RuleView): 'allow' | 'ask' | 'refused' {
  if (refused) return 'refused';
  return asks ? 'ask' : 'allow';
}

/** True if an exception with this verdict says why the whole rule gets it. */
export function isReason(verdict: Verdict, { asks, refused }: RuleView): boolean {
  return refused ?? (asks && verdict === 'ask');
}

export const verdictSentences = {
  allow: 'Calls run with no prompt.',
  ask: 'Each call asks.',
  refused: 'Every call is refused.',
};

/** The rules as an agent is told of them: for each, the `name=value` lines that belong together. */
export function ruleFields({ rules, excluded = [] }: RuleViews): Record<string, string>[][] {
  return [
    ...rules.map((view) => [
      { [verdictWord(view)]: view.text },
      ...(view.exceptions ?? []).map(({ verdict, words }) => ({
        [isReason(verdict, view) ? 'because' : 'except']: words,
      })),
    ]),
    ...excluded.map(({ text, except }) => [{ dropped: text }, ...except.map((kept) => ({ except: kept }))]),
  ];
}

/** Each dropped rule, followed by the kept rules that are spared from it. */
export function excludedLines({ excluded = [] }: Pick<RuleViews, 'excluded'>): string[] {
  return excluded.flatMap(({ text, except }) => [text, ...except.map((kept) => `  except ${kept}`)]);
}
