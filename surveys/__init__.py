"""Studies: design, assignment, questionnaire, quality rules, results and exports."""
