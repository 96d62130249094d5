import { Label } from '../../../server/src/protocol/declare';
import type { FieldView } from '../../../server/src/protocol/form';
import { ask, chooseFile } from '../ui/prompts';
import { errorText } from '../ui/text';

type Problem = string | undefined;

interface FieldOptions extends Pick<FieldView, 'help' | 'placeholder' | 'optional'> {
  /** Returns or throws what is wrong with an answer that is not empty. */
  check?: (answer: string) => Problem | Promise<Problem>;
  /** Something to know about an answer, which does not stop the form. */
  warn?: (answer: string) => Problem;
}

interface TextOptions extends FieldOptions {
  /** The answer until the person changes it. */
  initial?: string;
}

/** `shown` is all that the page is told of `value`. */
export interface Answer {
  value: string;
  shown: string;
}

export interface Field extends FieldOptions, Pick<FieldView, 'label' | 'kind' | 'options'> {
  answer: Answer;
  /** For a secret or a file: asks outside the page. */
  prompt?: () => Promise<Answer>;
}

/** Lists the fields of a form. Each method adds one, under a label that no other has, and gives its present answer. */
export class Fields {
  readonly list: Field[] = [];

  constructor(
    private readonly title: string,
    private readonly answers: Map<string, Answer>,
  ) {}

  text(label: string, options: TextOptions = {}): string {
    return this.add({ ...options, label, kind: 'text' }, options.initial);
  }

  lines(label: string, options: TextOptions = {}): string {
    return this.add({ ...options, label, kind: 'lines' }, options.initial);
  }

  /** The first is chosen until the person chooses another. */
  choice<T extends { label: string; value?: string }>(label: string, choices: [T, ...T[]], help?: string): T {
    const valueOf = (choice: T) => choice.value ?? choice.label;
    const given = this.answers.get(answerKey({ kind: 'choice', label }))?.value;
    const chosen = choices.find((choice) => valueOf(choice) === given) ?? choices[0];
    const options = choices.map((choice) => ({ label: choice.label, value: valueOf(choice) }));
    this.list.push({ label, kind: 'choice', options, help, answer: typed(valueOf(chosen)) });
    return chosen;
  }

  /** A command can select and copy what a page holds, so this is typed in the editor's password box. */
  secret(label: string, question: string | (() => Promise<string>), options: FieldOptions = {}): string {
    const prompt = async () => {
      const value = await (typeof question === 'string'
        ? ask({ title: this.title, prompt: question, password: true })
        : question());
      return { value, shown: 'Entered' };
    };
    return this.add({ ...options, label, kind: 'secret', prompt });
  }

  /** Gives the file's text. The page gets only its path. */
  file(label: string, { folder, ...options }: FieldOptions & { folder?: string } = {}): string {
    const prompt = async () => {
      const { path, text } = await chooseFile(`${this.title}: ${label}`, folder);
      return { value: text, shown: path };
    };
    return this.add({ ...options, label, kind: 'file', prompt });
  }

  private add(field: Omit<Field, 'answer'>, initial = ''): string {
    const answer = this.answers.get(answerKey(field)) ?? typed(initial);
    this.list.push({ ...field, answer });
    return answer.value;
  }
}

/** With the kind in it, so that a secret can never turn up as the answer of a field that the page shows. */
export const answerKey = ({ kind, label }: Pick<Field, 'kind' | 'label'>) => `${kind} ${label}`;

export const typed = (text: string): Answer => ({ value: text.trim(), shown: text });

/** What the page is told of a field. An empty one is a problem only if its answer `isDue`. */
export async function viewOf(field: Field, isDue: boolean): Promise<FieldView> {
  const { label, kind, help, placeholder, optional, options, answer } = field;
  const view = { label, kind, help, placeholder, optional, options, value: answer.shown };
  const warning = field.warn?.(answer.value);
  if (answer.value === '')
    return { ...view, warning, problem: isDue && !optional ? 'This is needed.' : undefined };
  try {
    return { ...view, warning, problem: await field.check?.(answer.value) };
  } catch (error) {
    return { ...view, problem: errorText(error) };
  }
}

/** For an answer that the broker takes as a `Label`. */
export function checkLabel(answer: string): Problem {
  return Label.safeParse(answer).success ? undefined : 'Use up to 200 characters.';
}
