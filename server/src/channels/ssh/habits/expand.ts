/** Does what the shell would do to a word, where that can be known here: braces, and variables that the line sets. */
import type { DoubleQuotedChild, ParsedScript, Word, WordPart } from 'unbash';
import { quoted } from '../../../core/rules/catalog';
import { limits } from '../../../protocol/limits';
import { NotPlain } from '../../shell-words';
import { isGlob, isOpen, mayClimb, shown, wildcard } from './globs';
import type { Values } from './scope';

/** Reads the commands of a `"$(…)"`, and gives the mark that stands for their output. */
type Substitute = (script: ParsedScript) => string;

const mostBraceWords = 100;
const mostGlobs = 100;
/** Stands between the words that an unquoted variable is split into. No command holds one. */
const gap = '\0';
/** Keeps `""` as a word, where an unquoted variable with no value leaves none. */
const quotes = '\ud802';

/** One for each line, since its limits are the line's. */
export class Expander {
  /** The variables that have been read. */
  readonly used = new Set<string>();
  /** It has met a variable, braces, a glob or a substitution. */
  hasExpanded = false;
  private characters = 0;
  private globs = 0;

  /** The words that a command gets for one of its arguments. */
  words(word: Word, values: Values, substitute?: Substitute): string[] {
    // Braces would repeat a substitution, and nested ones without bound.
    const hasBraces = word.parts?.some(({ type }) => type === 'BraceExpansion');
    return this.read(word, (part) => this.choices(part, values, hasBraces ? undefined : substitute))
      .flatMap((text) => text.split(gap).filter(Boolean))
      .map((text) => this.checked(text.replace(/\ud802/gu, '')));
  }

  /** What is assigned to a variable, which the shell neither splits nor globs. */
  value(word: Word, values: Values): string {
    const [text = ''] = this.read(word, (part) => {
      if (part.type === 'Glob' || part.type === 'BraceExpansion') {
        if (/[$`'"\\]/.test(part.text)) throw oddPattern();
        return [part.text];
      }
      return [part.type === 'DoubleQuoted' ? this.joined(part.parts, values) : this.literal(part, values)];
    });
    return text.replace(/\ud802/gu, '');
  }

  private read(word: Word, choicesOf: (part: WordPart) => string[]): string[] {
    if (word.text.startsWith('~')) throw new NotPlain('a ~, which the shell expands', 'Write the full path.');
    // Bash expands braces first, so `$a{1,2}` reads the variables a1 and a2.
    if (
      word.parts?.some(
        ({ type }, at, parts) => type === 'SimpleExpansion' && parts[at + 1]?.type === 'BraceExpansion',
      )
    )
      throw new NotPlain('braces right after a variable', 'Put the variable in quotes.');
    let texts = [word.parts ? '' : quotes + word.value];
    this.spend(texts.join('').length);
    for (const part of word.parts ?? []) {
      const choices = choicesOf(part);
      if (texts.length * choices.length > mostBraceWords) throw tooManyWords();
      const before = texts.reduce((sum, text) => sum + text.length, 0);
      texts = texts.flatMap((start) => choices.map((choice) => start + choice));
      this.spend(texts.reduce((sum, text) => sum + text.length, 0) - before);
    }
    return texts;
  }

  /** Counts text that the line grows to. An empty piece counts too, since reading it takes time. */
  spend(characters: number): void {
    this.characters += Math.max(characters, 1);
    if (this.characters > 2 * limits.commandBytes)
      throw new NotPlain('over 128 KiB of words once it is written out', 'Split it into several calls.');
  }

  private choices(part: WordPart, values: Values, substitute?: Substitute): string[] {
    if (part.type === 'DoubleQuoted') return [quotes + this.joined(part.parts, values, substitute)];
    if (part.type === 'SingleQuoted') return [quotes + part.value];
    if (part.type === 'Literal') return [part.value];
    this.hasExpanded = true;
    if (part.type === 'BraceExpansion') return braceChoices(part.text);
    const counted = part.type === 'CommandExpansion' ? sequenceOf(part.text) : undefined;
    if (counted) return [counted.join(gap)];
    if (part.type === 'Glob') {
      if (/[$`'"\\]|.\].|^\*./.test(part.text)) throw oddPattern();
      return [wildcard(part.text)];
    }
    const value = this.literal(part, values);
    // A loop's variable is sent in quotes, so a file's name is never split or globbed.
    if (isOpen(value)) return [value];
    return [value.replace(/[ \t\n]+/g, gap).replace(/[*?]|\[[^\]\0]{1,40}\]/g, wildcard)];
  }

  private joined(parts: readonly DoubleQuotedChild[], values: Values, substitute?: Substitute): string {
    return parts
      .map((part) => {
        if (part.type === 'CommandExpansion' && substitute && part.script && !part.script.errors?.length) {
          this.hasExpanded = true;
          return substitute(part.script);
        }
        const text = this.literal(part, values);
        if (part.type !== 'Literal') this.spend(text.length);
        return text;
      })
      .join('');
  }

  private literal(part: WordPart, values: Values): string {
    if (part.type === 'Literal' || part.type === 'SingleQuoted') return part.value;
    if (part.type === 'ExtendedGlob') throw oddPattern();
    if (part.type === 'AnsiCQuoted' || part.type === 'LocaleString')
      throw new NotPlain('a $ before quotes', 'Use plain quotes, with the character itself in them.');
    if (part.type === 'CommandExpansion' || part.type === 'ProcessSubstitution') {
      const wayRound = 'Run the inner command first, and write its result into the next call.';
      throw new NotPlain('a substitution', wayRound);
    }
    const [, name] = /^\$\{?([A-Za-z_]\w*)\}?$/.exec(part.text) ?? [];
    const value = values.get(name ?? '');
    if (name === undefined || value === undefined)
      throw new NotPlain(`${quoted(part.text)}, whose value is not certain there`, 'Write the value itself.');
    this.used.add(name);
    this.hasExpanded = true;
    return value;
  }

  private checked(word: string): string {
    if (!isOpen(word)) return word;
    // No file has such a name, so the shell would pass it on as it is: -o jsonpath={.items[*].kind}, or a URL.
    if (/^(-|[\w-]+=|https?:\/\/)/.test(word) && !/\ud801/u.test(word)) return shown(word);
    // As in `ps aux | grep [n]ginx`.
    if (/^\ud800\[\w\][\w-]+$/u.test(word)) return shown(word);
    if (/\ud800\[(?!!?(?:\w(?:-\w)?)+\])|\ud800\*\ud800\*/u.test(word)) throw oddPattern();
    if (mayClimb(word)) {
      const wayRound = 'Name the files, or list hidden ones with ls -A or find.';
      throw new NotPlain(`the pattern ${quoted(shown(word))}, which could lead to ..`, wayRound);
    }
    if (isGlob(word) && ++this.globs > mostGlobs)
      throw new NotPlain(`over ${mostGlobs} patterns`, 'Split it into several calls.');
    return word;
  }
}

/** What `$(seq 5)` or `$(seq 1 5)` prints. */
function sequenceOf(text: string): string[] | undefined {
  const [, from = '1', to] = /^\$\(seq (?:(\d+) )?(\d+)\)$/.exec(text) ?? [];
  return Number(from) <= Number(to) ? braceChoices(`{${from}..${to ?? ''}}`) : undefined;
}

function braceChoices(text: string): string[] {
  const [, from, to] = /^\{(0|[1-9]\d{0,8})\.\.(0|[1-9]\d{0,8})\}$/.exec(text)?.map(Number) ?? [];
  if (from !== undefined && to !== undefined) {
    const length = Math.abs(to - from) + 1;
    if (length > mostBraceWords) throw tooManyWords();
    return Array.from({ length }, (_, at) => String(from + at * Math.sign(to - from)));
  }
  if (!/^\{[\w.,/:@=+-]*\}$/.test(text) || !text.includes(',')) throw oddPattern();
  return text.slice(1, -1).split(',');
}

const oddPattern = () =>
  new NotPlain(
    'an unquoted pattern beyond *, ?, [a-z], {a,b} and {1..5}',
    'Quote it if it is meant literally. To search below a folder, use find or grep -r.',
  );

const tooManyWords = () => new NotPlain(`braces that give over ${mostBraceWords} words`, 'Use fewer.');
