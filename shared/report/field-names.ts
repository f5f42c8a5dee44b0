/** The catalog and advice name fields, such as preStop, with no marks around them. A page sets those as code. */
export const withFieldsMarked = (text: string): string =>
  text.replace(/`[^`]*`|\b[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+\b/g, (name) => `\`${name.replaceAll("`", "")}\``);
