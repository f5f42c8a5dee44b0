import { type Markup, slot } from "./markup.ts";
import { sentence } from "./sentence.ts";

/** Text from the server. The console also puts its own ways in place of advice to run a command. */
export const message = (text: string | undefined): Markup => text && slot("message", text, sentence(text));
