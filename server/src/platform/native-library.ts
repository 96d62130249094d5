import koffi from 'koffi';

type NativeFunction = (...args: unknown[]) => number;

/** Functions of one of the OS's libraries, from their C prototypes. It is loaded at first use. Null means this process. */
export function nativeLibrary<Name extends string>(path: string | null, prototypes: Record<Name, string>) {
  let functions: Record<string, NativeFunction> | undefined;
  const load = (library = koffi.load(path)) =>
    Object.fromEntries(Object.entries<string>(prototypes).map(([name, text]) => [name, library.func(text)]));
  return () => (functions ??= load()) as Record<Name, NativeFunction>;
}
