import type { StandardSchemaWithJSON, ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { invalid } from '../../protocol/errors';
import { compiled } from '../../protocol/declare';
import type { Requester } from '../../sdk/client';
import { asListed, type Given, withoutBlanks } from './arguments';
import type { ToolReply } from './reply';

/** What a tool can change: nothing, this run's grants, or a target. */
type Effect = 'none' | 'grants' | 'target';

/** `waitMs` is how long the broker may hold the answer back before it says `pending`. */
type Work = (broker: Requester, waitMs: number) => Promise<ToolReply>;

interface Definition<Shape extends z.ZodRawShape> {
  title: string;
  description: string;
  effect: Effect;
  /** Each from arguments.ts. */
  input: Shape;
  /** For arguments whose meaning depends on one another. It gets them as given, less those that are left blank. */
  together?: (given: Given) => Given;
  run: (input: z.output<z.ZodObject<Shape>>, ...rest: Parameters<Work>) => Promise<ToolReply>;
}

export type Tool = ReturnType<typeof tool>;

const annotations: Record<Effect, ToolAnnotations> = {
  none: { readOnlyHint: true, openWorldHint: false },
  grants: { readOnlyHint: false, destructiveHint: false, openWorldHint: false },
  target: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
};

export function tool<Shape extends z.ZodRawShape>(definition: Definition<Shape>) {
  const { title, description, effect, input, run, together = (given: Given) => given } = definition;
  const schema = z.strictObject(input);
  return {
    listing: { title, description, inputSchema: listedOnly(schema), annotations: annotations[effect] },
    effect,
    /** Throws if the arguments do not fit the schema. */
    prepare(given: unknown): Work {
      const listed = asListed(together(withoutBlanks(given as Given, input)), input);
      const parsed = compiled(schema).safeParse(listed);
      if (parsed.success) return (broker, waitMs) => run(parsed.data, broker, waitMs);
      const faults = parsed.error.issues.map(({ path, message }) => {
        const isMissing = path.length === 1 && !Object.hasOwn(listed, String(path[0]));
        return [...path, isMissing ? 'It is required' : message].join(': ');
      });
      throw invalid(faults.join('; '), `The arguments are: ${Object.keys(input).join(', ')}.`);
    },
  };
}

/** The SDK lists the schema and checks nothing, since its errors have neither a status nor a bound. */
function listedOnly(schema: z.ZodType): StandardSchemaWithJSON {
  const listed = () => {
    const { $schema, ...rest } = z.toJSONSchema(schema);
    return rest;
  };
  const jsonSchema = { input: listed, output: listed };
  return { '~standard': { version: 1, vendor: 'curfew', validate: (value) => ({ value }), jsonSchema } };
}
