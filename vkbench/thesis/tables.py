"""The study's tables set out for reading, on the screen and in LaTeX."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def shown(table: pd.DataFrame) -> Any:
    """A table for the screen: poles to three decimals, errors to three digits, groups ruled apart.

    Parameters
    ----------
    table : DataFrame
        One of a study's tables.

    Returns
    -------
    pandas Styler

    Examples
    --------
    >>> styled = vk.thesis.shown(vk.thesis.load("simulated-drive").table_2())
    """
    groups = table.columns.get_level_values(0)
    rule = [{"selector": "", "props": "border-left: 1px solid #999"}]
    return (
        table.style.format(_formats(table, "{:.3f}".format, "{:.2e}".format), na_rep="")
        .set_table_styles(dict.fromkeys(table.columns[~groups.duplicated()], rule))
        .set_table_styles(
            [{"selector": "th.col_heading.level0", "props": "text-align: center"}], overwrite=False
        )
    )


def latex(table: pd.DataFrame) -> str:
    r"""A table as a LaTeX ``tabular``, which needs ``\usepackage{booktabs}``.

    Parameters
    ----------
    table : DataFrame
        One of a study's tables.

    Returns
    -------
    str

    Examples
    --------
    >>> vk.thesis.latex(vk.thesis.load("simulated-drive").table_2()).splitlines()[0]
    '\\begin{tabular}{lrrrrrr}'
    """
    formats = _formats(table, "${:.3f}$".format, lambda error: f"${power_of_ten(error, 3)}$")
    styler = table.style.format(formats, na_rep="")
    styler = styler.format_index(escape="latex").format_index(escape="latex", axis=1)
    return styler.to_latex(hrules=True, multicol_align="c")


def power_of_ten(value: float, digits: int) -> str:
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa.replace("inf", r"\infty")


def _formats(table: pd.DataFrame, poles: Any, errors: Any) -> dict[Any, Any]:
    return {column: poles if column[1] in ("b", "c") else errors for column in table.columns}
