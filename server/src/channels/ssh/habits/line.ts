/**
 * Reads a line of shell into the simple commands that it may run, and the shell around them. Variables and loops over
 * words are written out here, so the remote gets none of them.
 */
import { posix } from 'node:path';
import type { AndOr, Command, For, If, ParsedScript, Pipeline, Statement, Word } from 'unbash';
import { quoted } from '../../../core/rules/catalog';
import { NotPlain, type Step, toVariable } from '../../shell-words';
import { Expander } from './expand';
import { isGlob, isOpen, loopVariable, output, patternOf, printWord, shown } from './globs';
import { printRedirections } from './redirections';
import { common, pathIn, type Scope } from './scope';

export const mostSteps = 100;
const mostFolders = 10;
/** Each level copies the layout of those inside it, once for each round of a loop. */
const mostLevels = 20;

/** Its words may be marked as `globs.ts` says. Its joint is `|` if its input is a pipe. */
export interface LineCommand extends Step {
  /** Where an earlier `cd` meant to take it, if that is certain. */
  folder?: string;
  /** Wherever an earlier `cd` may have taken it. */
  possibleFolders: string[];
  /** The commands that its output may be piped into. */
  feeds: LineCommand[];
  /** It stands for the glob of a `for` loop, and is not itself sent. */
  isLoopList?: true;
}

/** Shell text, with a place for each command. */
export type Layout = (string | LineCommand)[];

export interface Line {
  commands: LineCommand[];
  layout: Layout;
  /** The commands of each `"$(…)"`, by the number in its mark. */
  substitutions: Layout[];
  /** It has a variable, braces or a glob, so its text does not show its words. */
  hasExpanded: boolean;
}

/** Throws `NotPlain`. */
export function readLine(script: ParsedScript): Line {
  return new LineReader().read(script);
}

/** Setting one of these is meant to change how programs run, which writing out its uses would not do. */
const environment = /^(PATH|IFS|HOME|CDPATH|GLOBIGNORE|KUBECONFIG|(LD|DOCKER|COMPOSE)_\w+)$/;

/** With its depth, the variable of a loop over a glob. The agent's own name for it could be PATH. */
const loopName = 'curfew_path';

class LineReader {
  private readonly commands: LineCommand[] = [];
  private readonly substitutions: Layout[] = [];
  private readonly expander = new Expander();
  private readonly assigned = new Set<string>();
  private readonly loops: ('words' | 'glob')[] = [];
  private scope: Scope = { values: new Map() };
  private possibleFolders: string[] = [];
  private isPiped = false;
  private count = 0;
  private level = 0;

  read(script: ParsedScript): Line {
    const layout = this.list(script);
    const unused = [...this.assigned].find((name) => !this.expander.used.has(name));
    if (unused !== undefined) throw forPrograms(unused);
    const { commands, substitutions } = this;
    return { commands, layout, substitutions, hasExpanded: this.expander.hasExpanded };
  }

  private list({ commands }: { commands: readonly Statement[] }): Layout {
    if (this.level++ > mostLevels)
      throw new NotPlain(`groups or loops nested over ${mostLevels} deep`, 'Send a simpler command.');
    const statements = commands.map(({ command, background }) => {
      if (background) throw new NotPlain('a background job', 'Leave out the &, or make several calls.');
      return this.node(command);
    });
    this.level--;
    return sequence(statements);
  }

  /** Empty for assignments. */
  private node(node: Statement['command']): Layout {
    switch (node.type) {
      case 'Command':
        return this.command(node);
      case 'AndOr':
        return this.andOr(node);
      case 'Pipeline':
        return this.pipeline(node);
      case 'Redirected':
        return [...this.node(node.command), printRedirections(node.redirects)];
      case 'BraceGroup':
        return ['{ ', ...this.list(node.body), '; }'];
      case 'Subshell':
        return ['( ', ...this.inSubshell(() => this.list(node.body)), ' )'];
      case 'If':
        return this.conditional(node);
      case 'For':
        return this.loop(node);
      case 'TestCommand':
        if (node.expression.type !== 'TestUnary') break;
        return this.step(['test', node.expression.operator, this.value(node.expression.operand)]);
      default:
    }
    throw new NotPlain(
      'a compound command other than a group, an if or a for',
      'Send the commands in it by themselves, or loop with for over a list of words.',
    );
  }

  private command({ name, prefix, args, redirects }: Command): Layout {
    const assignments = prefix.filter((part) => part.type === 'Assignment');
    const read = (word: Word) => this.value(word);
    if (!name && redirects.length === 0) {
      for (const assignment of assignments) {
        this.countOne();
        const [variable, value] = toVariable(assignment, read);
        if (environment.test(variable)) throw forPrograms(variable);
        this.assigned.add(variable);
        this.set(variable, value);
      }
      return [];
    }
    // What a command prints is unknown, so it may only be printed again.
    const substitute = /^(echo|printf)$/.test(name?.text ?? '')
      ? (script: ParsedScript) =>
          output(this.substitutions.push(this.inSubshell(() => this.list(script))) - 1)
      : undefined;
    const words = [...(name ? [name] : []), ...args].flatMap((word) =>
      word.type === 'Word'
        ? this.expander.words(word, this.scope.values, substitute)
        : toVariable(word, read).join('='),
    );
    const variables = assignments.map((assignment) => toVariable(assignment, read));
    const redirections = printRedirections(redirects);
    if (!words[0]) throw new NotPlain('a command with no program');
    if (isOpen(words[0]) || variables.some(([, value]) => isOpen(value)))
      throw new NotPlain('a pattern for its program or a variable', 'Write the name itself.');
    return [...this.step(words, { variables }), redirections];
  }

  private step(words: string[], more: Partial<LineCommand> = {}): Layout {
    this.countOne();
    const command: LineCommand = {
      joint: this.isPiped ? '|' : this.commands.length > 0 ? ';' : '',
      variables: [],
      words,
      mergesErrors: false,
      folder: this.scope.folder,
      possibleFolders: this.possibleFolders,
      feeds: [],
      ...more,
    };
    // Any word may be a path in any of those folders.
    this.expander.spend(words.length * this.possibleFolders.join('').length);
    const relative = words.find((word) => isGlob(word) && !patternOf(word).startsWith('/'));
    if (relative !== undefined && command.folder === undefined) throw relativePattern(relative);
    if (/^(break|continue)$/.test(words[0] ?? '') && this.loops.includes('words'))
      throw new NotPlain('break or continue in a loop over words', 'Use if, or && and ||.');
    // A rule for `read` or `printf -v` must not let the agent put another path into it.
    if (this.loops.includes('glob') && words.some((word) => shown(word).includes(loopName)))
      throw new NotPlain(`${loopName} in a loop over a pattern`, 'Use another name.');
    if (/^(cd|pushd|popd)$/.test(words[0] ?? '')) this.changeFolder(words);
    this.commands.push(command);
    return [command];
  }

  private changeFolder([program, ...rest]: string[]): void {
    if (this.loops.includes('glob') || rest.some(isOpen))
      throw new NotPlain(
        'a cd that depends on a pattern',
        'Name the folder, or give the files by their paths.',
      );
    const path = rest.at(-1) ?? '';
    const starts = path.startsWith('/') ? ['/'] : this.possibleFolders;
    const reached = starts.map((start) => posix.resolve(start, path));
    this.possibleFolders = [...new Set([...this.possibleFolders, ...reached])];
    if (this.possibleFolders.length > mostFolders)
      throw new NotPlain(`cd into over ${mostFolders} folders`, 'Split it into several calls.');
    const folder = program === 'cd' && rest.length === 1 ? pathIn(this.scope.folder, path) : undefined;
    this.scope = { ...this.scope, folder };
  }

  /** What a `cd` or an assignment at the start of the list sets is certain after it. What a later one sets is not. */
  private andOr({ commands, operators }: AndOr): Layout {
    let certain: Scope | undefined;
    const layout = commands.flatMap((node, at) => {
      const operator = operators[at - 1];
      const before = this.scope;
      if (operator === '||') this.scope = common((certain ??= before), before);
      // It runs only if the cd failed.
      const followsCd = operator === '||' && this.commands.at(-1)?.words[0] === 'cd';
      if (followsCd) this.scope = { ...this.scope, folder: undefined };
      const start = this.scope;
      const part = this.node(node);
      if (this.scope === start) certain ??= before;
      if (this.scope === start && followsCd) this.scope = before;
      return [operator ? ` ${operator} ` : '', ...(part.length > 0 ? part : ['true'])];
    });
    this.scope = common(certain ?? this.scope, this.scope);
    return layout;
  }

  private pipeline({ prefixes, commands, operators }: Pipeline): Layout {
    if (prefixes.length > 1 || commands.length === 0)
      throw new NotPlain('a stray ! or time', 'Leave it out.');
    // Where `time` is a program and not a keyword, it takes only a simple command.
    if (prefixes.some(({ type }) => type === 'Time') && commands[0]?.type !== 'Command')
      throw new NotPlain('time before a group or a loop', 'Put time before a single command.');
    const [first, wasPiped] = [this.commands.length, this.isPiped];
    const stages = commands.flatMap((node, at) => {
      const start = this.commands.length;
      const { scope } = this;
      this.isPiped = wasPiped || at > 0;
      const stage = this.node(node);
      // A stage's cd still counts as possible: ksh, and bash with lastpipe, run the last stage in the shell itself.
      if (commands.length > 1) this.scope = scope;
      for (const earlier of this.commands.slice(first, start))
        earlier.feeds.push(...this.commands.slice(start));
      return [at > 0 ? ' | ' : '', ...sequence([stage]), operators[at] === '|&' ? ' 2>&1' : ''];
    });
    this.isPiped = wasPiped;
    return [...prefixes.map(({ type }) => (type === 'Time' ? 'time ' : '! ')), ...stages];
  }

  private conditional({ clause, then, elif, else: otherwise }: If): Layout {
    const before = this.scope;
    const ends: Scope[] = [];
    const branches = [{ clause, then }, ...elif].flatMap((branch, at) => {
      const condition = this.list(branch.clause);
      const tested = this.scope;
      const body = this.list(branch.then);
      ends.push(this.scope);
      this.scope = common(before, tested);
      return [at === 0 ? 'if ' : '; elif ', ...condition, '; then ', ...body];
    });
    const last = otherwise ? ['; else ', ...this.list(otherwise)] : [];
    this.scope = ends.reduce(common, this.scope);
    return [...branches, ...last, '; fi'];
  }

  /** The body is written out once for each word. A glob gets a loop on the remote, with a variable of Curfew's naming. */
  private loop({ name, wordlist = [], body }: For): Layout {
    const words = wordlist.flatMap((word) => this.expander.words(word, this.scope.values));
    if (words.length === 0) throw new NotPlain('a for loop with no words', 'List them after "in".');
    this.expander.hasExpanded = true;
    const rounds = words.map((word) => {
      this.loops.push(isGlob(word) ? 'glob' : 'words');
      const round = isGlob(word)
        ? this.loopOverGlob(name.value, word, body)
        : this.round(name.value, word, body);
      this.loops.pop();
      return round;
    });
    return ['{ ', ...sequence(rounds), '; }'];
  }

  private round(name: string, value: string, body: For['body']): Layout {
    this.set(name, value);
    return this.list(body);
  }

  private loopOverGlob(name: string, word: string, body: For['body']): Layout {
    const glob = pathIn(this.scope.folder, word);
    if (glob === undefined) throw relativePattern(word);
    this.step(['for', glob], { isLoopList: true });
    const [before, variable] = [this.scope, `${loopName}${this.loops.length}`];
    const round = this.round(name, loopVariable(variable, glob), body);
    const changed = [...before.values].find(
      ([other, value]) => other !== name && this.scope.values.get(other) !== value,
    );
    if (changed)
      throw new NotPlain(`a loop over a pattern that changes ${changed[0]}`, 'Write the value itself.');
    this.scope = common(before, this.scope);
    return [`for ${variable} in ${printWord(glob)}; do `, ...round, '; done'];
  }

  private inSubshell(read: () => Layout): Layout {
    const { scope, possibleFolders } = this;
    const layout = read();
    Object.assign(this, { scope, possibleFolders });
    return layout;
  }

  private value(word: Word): string {
    return this.expander.value(word, this.scope.values);
  }

  private set(name: string, value: string): void {
    this.scope = { ...this.scope, values: new Map(this.scope.values).set(name, value) };
  }

  private countOne(): void {
    if (++this.count > mostSteps)
      throw new NotPlain(`over ${mostSteps} commands`, 'Split it into several calls.');
  }
}

function sequence(statements: Layout[]): Layout {
  const sent = statements.filter((layout) => layout.length > 0);
  return sent.length === 0 ? ['true'] : sent.flatMap((layout, at) => [at > 0 ? '; ' : '', ...layout]);
}

const relativePattern = (word: string) =>
  new NotPlain(
    `the pattern ${quoted(shown(word))}, which has no absolute folder`,
    'Start it with its folder or put cd /FOLDER && first, or quote it if it is meant literally.',
  );

const forPrograms = (name: string) =>
  new NotPlain(
    `${name}= by itself`,
    `To give a program the variable, put ${name}=… just before it, and request a rule that names both.`,
  );
