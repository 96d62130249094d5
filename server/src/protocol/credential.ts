import * as z from 'zod';

/** A secret given outright, or printed by a command that the broker runs when it needs it. */
export const SecretSource = z.union([
  z.object({ value: z.string() }),
  z.object({ command: z.array(z.string()).min(1) }),
]);
export type SecretSource = z.infer<typeof SecretSource>;

/** The approver's surroundings. The broker starts with a clean environment, so it has to be told. */
export const Surroundings = z.object({
  home: z.string(),
  path: z.string(),
  ssh_auth_sock: z.string().optional(),
});
export type Surroundings = z.infer<typeof Surroundings>;
