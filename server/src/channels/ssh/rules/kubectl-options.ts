/** Finds the common options of kubectl and helm, so that a rule does not depend on their place or spelling. */
import { posix } from 'node:path';
import { oncePer, remembered } from '../../../core/rules/lookup';

export interface KubectlArguments {
  /** The values of each common option, by its long name. */
  options: Map<string, string[]>;
  /** All other words, in order, from the first of the command. */
  rest: string[];
  /** Common options that a word in `rest` may set or override. */
  doubtful: Set<string>;
}

/** By program. These take a value under every verb that has them. */
const commonOptions = new Map(
  Object.entries({
    kubectl:
      '--namespace --context --container --selector --replicas --current-replicas --to-revision --timeout --grace-period',
    helm: '--namespace --kube-context --timeout',
  }).map(([program, names]) => [program, names.split(' ')]),
);

const spellings = [
  ['--namespace', '-n'],
  ['--container', '-c'],
  ['--selector', '-l'],
];

/** These take the next word under no verb. Any other option might. */
const switches =
  `-A -R -i -q -t --all --all-containers --all-namespaces --delete-emptydir-data --dry-run --follow
  --force --ignore-daemonsets --ignore-not-found --no-headers --now --overwrite --previous --stdin --timestamps --tty
  --wait --watch`.split(/\s+/);

const switchesOfLogs = ['-f', '-p'];

/** `-n` and `--namespace` for either of them, and any other word alone. */
export const spellingsOf = (word: string) => spellings.find((names) => names.includes(word)) ?? [word];

export const hasCommonOptions = (program: string) => commonOptions.has(program);

/** Undefined unless the words run kubectl or helm, perhaps through sudo or as part of k3s or MicroK8s. */
export const readKubectl = oncePer((words: string[]): KubectlArguments | undefined => {
  const start = words.findIndex((word) => !/^(sudo|-n|k3s|microk8s)$/.test(word));
  const common = commonOptions.get(posix.basename(words[start] ?? ''));
  if (!common) return undefined;
  const longNameOf = (name: string) =>
    spellingsOf(name.replaceAll('_', '-')).find((one) => common.includes(one));
  const found: KubectlArguments = {
    options: new Map(),
    rest: words.slice(0, start + 1),
    doubtful: new Set(),
  };
  /** Under `kubectl expose`, -l is --labels, and --selector is another option. */
  const mayMeanLabels = words.includes('expose');
  const queue = words.slice(start + 1).reverse();
  /** The word may be the value of the option before it. */
  let mayBeValue = false;
  /** A `--` has passed that may have been a value, so options may have ended or not. */
  let mayHaveEnded = false;
  for (let word = queue.pop(); word !== undefined; word = queue.pop()) {
    const isSure: boolean = !mayBeValue && !mayHaveEnded;
    if (word === '--' && isSure) return { ...found, rest: [...found.rest, word, ...queue.reverse()] };
    const [name, attached] = splitOption(word);
    const option = isSure && !(name === '-l' && mayMeanLabels) ? longNameOf(name) : undefined;
    const value = option && (attached ?? queue.pop());
    if (option && value !== undefined) {
      remembered(found.options, option, () => []).push(value);
      continue;
    }
    const { names, wantsValue } = readLoosely(word, found.rest[start + 1] === 'logs');
    for (const each of names) {
      const overridden = /^(-A|--all[-_]namespaces)$/.test(each) ? '--namespace' : longNameOf(each);
      if (overridden) found.doubtful.add(overridden);
    }
    found.rest.push(word);
    mayBeValue = wantsValue;
    mayHaveEnded ||= word === '--';
  }
  return found;
});

/** `--name=value`, `-n=value` and `-nvalue` have their value attached. */
function splitOption(word: string): [name: string, attached?: string] {
  const [, name = word, attached] = /^(--[^=]+)=(.*)$/s.exec(word) ?? /^(-[^-])=?(.+)$/s.exec(word) ?? [];
  return [name, attached];
}

/** The options that a word may name, and whether the next word may be a value. `-itn` is `-i -t -n`. */
function readLoosely(word: string, isLogs: boolean): { names: string[]; wantsValue: boolean } {
  const isSwitch = (name: string) => switches.includes(name) || (isLogs && switchesOfLogs.includes(name));
  if (!/^-./s.test(word)) return { names: [], wantsValue: false };
  const [name, attached] = splitOption(word);
  if (word.startsWith('--')) return { names: [name], wantsValue: attached === undefined && !isSwitch(name) };
  // All that follows -o is its value, as in `-ojson`.
  if (name === '-o') return { names: [], wantsValue: attached === undefined };
  const names = Array.from(/^-([A-Za-z]*)/.exec(word)?.[1] ?? '', (letter) => `-${letter}`);
  return { names, wantsValue: !names.every(isSwitch) };
}
